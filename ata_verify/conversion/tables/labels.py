"""Parse and find labels, and recognise those that name no parameter or control. docs/tables.md lists them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import batched

from ata_verify.conversion import fields
from ata_verify.conversion.tables.cell_types import INDEX_LABEL, is_default_index
from ata_verify.errors import InputError, format_value, suggest_name

CONTROL_LABEL = re.compile(
    r"(arm|control|action|treatment|variant|variation|option|lever|caption|headline|ad|item|bras|brazo|variante)s?"
    r"([ _]?(id|name))?",
    re.IGNORECASE,
)
"""The labels of a column that names controls."""

_TRANSLATED_STATISTICS = (
    "gesamt|insgesamt|summe|mittelwert|durchschnitt|anzahl|gewicht|streuung|moyenne|somme|poids|effectif|promedio|média"
    "|suma|soma|peso|totale|totaal|gemiddelde|итого|всего|среднее|合計|合计|总计|平均|平均值|均值|평균|합계"
)

_SUMMARY_NAME = re.compile(
    r"\W*(?:(?:grand|sub|overall|weighted|column|macro|micro|geo|geometric|arithmetic)[ -]?)?"
    r"(?:totals?|sum|averages?|avg|means?|median|media|overall|all|pooled|combined|min|max|minimum|maximum|count|σ|∑"
    r"|(?:std\.?|standard) ?(?:dev|deviation|err|error)?|s\.?[de]|sem|variance|n|sample size"
    rf"|(?:mean|average|avg\.?|total) (?:rate|reward|value|score|ctr|clicks|g[eé]n[eé]ral)|{_TRANSLATED_STATISTICS}"
    r"|prior|weights?|votes|trials|all (?:models|scenarios|cases|rows|groups|users))"
    r"(?: (?:of|over|across) .*| ?\(.*\)| ?(?:±|\\pm).*)?\W*|.+ (?:sub)?total",
    re.IGNORECASE,
)

_STATISTIC_WORD = re.compile(
    r"n|num|nobs|counts?|total|sum|avg|average|overall|sd|std|stdev|stddev|deviation|se|sem|stderr|err|error|var"
    r"|variance|ci|pval|pvalue|priors?|posterior|likelihood|propensity|weights?|votes|trials|pulls|impressions|samples"
    r"|successes|failures|id|idx|index|rank|seed|timestamp|unnamed"
)
"""Words that mark a statistic wherever they are in a label, as in ``sd_A`` and ``user_id``."""

_STATISTIC_LABEL = re.compile(
    r"(?:mean|median|min|max|value|reward|score|rating|click|conversion|outcome|success|win|view|visit|visitor|user"
    r"|rate|ctr|prob|probability|freq|frequency|precision|size|sample size|p value|sigma|regret|gap|best|best arm"
    r"|optimal|horizon|arm|action|item|subject|patient|participant|run|rep|replicate|fold|trial|round|step|episode"
    r"|epoch|iteration|time|date|day|week|month|year|obs|observation|belief|estimate|est|diff|difference|lift|uplift"
    r"|s d|s e|sigma 2|iqr|all|\d+ star|star \d+)s?|q (?:0?25|05|75|95|975)|" + _TRANSLATED_STATISTICS
)
"""Words that mark a statistic only as a whole label, because ``mean_A`` and ``arm 1`` are controls."""

_GREEK = "alpha|beta|gamma|delta|eps|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|rho|sigma|tau|phi|omega|[α-ω]"
COORDINATE_LABEL = re.compile(
    r"(?P<word>(?:truth|case|model|world|instance|env|environment|state|condition|setting|config|group|level"
    r"|dose|gap|price|value|run|rep|seed|trial|step|iteration|time|date|month|year|arm|action)s?"
    r"(?:[ _](?:id|no\.?|name|\(.*\)))?|\w+ ?\\ ?\w+)"
    rf"|(?P<greek>\\?(?:{_GREEK}))|\\?(?:{_GREEK}|param|level)[_ ]?\d+|(?-i:[knp-tw-z])",
    re.IGNORECASE,
)
"""Labels that may head a coordinate of the parameters, but may also name a control or a parameter."""

_OBSERVATION = (
    r"(?:sample|observation|obs|measurement|draw|pull|trial|round|step|episode|run|rep|replicate|replication|repeat"
    r"|seed|fold|subject|patient|participant|respondent|user|visitor|customer|session|day|date|time|timestamp|datetime)"
)
_OBSERVATION_LABEL = re.compile(rf"{_OBSERVATION}[ _]?(?:id|no\.?|number|index)?", re.IGNORECASE)
_OBSERVATION_NAME = re.compile(
    rf"{_OBSERVATION}[ _#=-]*\d+|(?:\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{{4}}|\d\d?:\d\d:\d\d)\b.*", re.IGNORECASE
)
_UNCERTAINTY_LABEL = re.compile(
    r"\b(?:unc|uncert\w*|spread|margin|moe|dispersion|scatter|jitter|noise|tol|tolerance|radius|(?:half ?)?width|range"
    r"|conf|confidence|interval|hdi|mad|cv|rmse|mcse|rse|sd|se|sem|std\w*|sterr|dev|deviation|sigma|errs?|errors?|pm"
    r"|plus ?minus|erreur|errore|erro|ecart|écart|incert\w*|desv\w*|devia\w*|unsicherheit|fout)\b"
    r"|fehler|abweichung|afwijking|ошибка|отклонение|погрешность|誤差|误差|偏差|标准[差误]|오차|편차|σ"
)
_ROLE_WORD = re.compile(
    r"control|placebo|sham|base|baseline|default|reference|null|none|nothing|zero|random|uniform|mix|mixed|mixture"
    r"|probe|safe|risky|dummy|decoy|low|lower|small|tiny|weak|bad|poor|worst|far|high|large|big|true|truth|alt|other"
    r"|alternative|harmful|failure|outlier"
)
"""Words that name a control or a parameter by its role, which explains unusual means."""

_NEGATION = re.compile(r"(?:un|dis|non|not|no) ?(.+)")
_HYPHENATED_ABBREVIATION = re.compile(r"\b[A-Z]{1,2}-(?=\w{4})|(?<=\w{3})-N\b")
_MAX_STATISTIC_WORDS = 4  # A longer label is a phrase, such as a headline under test.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")


def parse_labels(labels: list[str], location: str) -> Sequence[str] | None:
    """Return ``labels`` as names, or ``None`` if they are the default index 0, 1, 2, ..."""
    if is_default_index(labels):
        return None
    if "" in labels:
        raise InputError(f"{location}: name number {labels.index('') + 1} is missing; fill it in")
    return fields.parse_names(labels, location)


def join_levels(levels: list[list[str]]) -> list[str]:
    """Return the row names that one or more columns form, as ``(x, p)`` for two."""
    return levels[0] if len(levels) == 1 else list(map(fields.format_label, zip(*levels, strict=True)))


def find_column(label: str, labels: Sequence[str]) -> int:
    """Return the index of the one column that has ``label``, or else has it in another letter case."""
    if label not in labels:
        matches = [other for other in labels if other.casefold() == label.casefold()]
        label = matches[0] if len(matches) == 1 else label
    if label not in labels:
        raise InputError(f"there is no column {format_value(label)}; {suggest_name(label, filter(None, labels))}")
    if labels.count(label) > 1:
        raise InputError(f"{labels.count(label)} columns are labelled {format_value(label)}; rename all but one")
    return labels.index(label)


def count_matches(declared: Iterable[str], labels: Sequence[str]) -> int:
    """Count the ``declared`` labels that are among ``labels``, in any letter case."""
    folded_labels = set(map(str.casefold, labels))
    return sum(label.casefold() in folded_labels for label in declared)


def is_summary_name(name: str) -> bool:
    """Return whether a row with this name may be a total or an average of the others."""
    is_numbered = name[-1:].isdigit() and " " not in name and name.isascii() and "\\" not in name  # A fast path.
    return not is_numbered and bool(_SUMMARY_NAME.fullmatch(name))


def may_head_labels(label: str) -> bool:
    """Return whether a leading column with this label may contain names or coordinates."""
    return bool(INDEX_LABEL.fullmatch(label) or COORDINATE_LABEL.fullmatch(label))


def are_observation_names(index_label: str, names: Sequence[str]) -> bool:
    """Return whether rows are headed like ``patient``, or are all named like ``sample 1`` or a date."""
    are_numbered = bool(names) and all(map(_OBSERVATION_NAME.fullmatch, names))
    return are_numbered or bool(_OBSERVATION_LABEL.fullmatch(index_label))


def may_label_uncertainty(label: str) -> bool:
    """Return whether ``label`` has a word such as "spread", which may also be part of a control's name."""
    return "±" in label or "+/-" in label or bool(_UNCERTAINTY_LABEL.search(normalize_label(label)))


def has_role_word(label: str) -> bool:
    """Return whether ``label`` has a word such as "placebo" or "null"."""
    return any(map(_ROLE_WORD.fullmatch, _split_words(label)))


def get_label_stem(label: str) -> str:
    """Return ``label`` without the numbers and single letters that distinguish the members of a series.

    >>> get_label_stem("arm_1") == get_label_stem("arm B"), get_label_stem("A")
    (True, '')
    """
    return " ".join(word for word in _split_words(label) if len(word) > 1 and not word.isdigit())


def are_paired_labels(labels: Sequence[str]) -> bool:
    """Return whether every second label is made from the one before it by the same words.

    >>> are_paired_labels(["A", "A band", "B", "B band"]), are_paired_labels(["A 1", "A 2", "B 1", "B 2"])
    (True, False)
    """
    if len(labels) < 4 or len(labels) % 2:
        return False
    word_sets = [set(_split_words(label)) for label in labels]
    pairs = list(batched(word_sets, 2, strict=True))
    added_words = {" ".join(sorted(second - first)) for first, second in pairs}
    is_derived = len(added_words) == 1 and all(first & second for first, second in pairs)
    return is_derived and all(get_label_stem(words) and not has_role_word(words) for words in added_words)


def find_statistic_labels(labels: Sequence[str]) -> list[str]:
    """Return the labels that denote a statistic or an identifier, and not a control.

    >>> find_statistic_labels(["mean_A", "sd_A", "arm 2", "B (n=40)", "userId", "prior"])
    ['sd_A', 'userId', 'prior']
    """
    word_lists = list(map(_split_words, labels))
    # "Var A" and "Var B" are controls, and so is the N of A, B, ..., M, N.
    exempt_words = set.intersection(*map(set, word_lists)) - {"id"} if len(labels) > 1 else set()
    if any("m" in words for words in word_lists):
        exempt_words.add("n")
    # A lone "p" or "P(model)" is a prior, but not beside "q" or "P(other)".
    word_counts = Counter(word for words in word_lists for word in words)
    has_prior_symbols = not word_counts.keys() & {"o", "q", "v", "x"}
    prior_labels = [[word] for word in ("p", "pr", "pi", "w") if word_counts[word] == 1 and has_prior_symbols]
    return [
        label
        for label, words in zip(labels, word_lists, strict=True)
        if words in prior_labels
        or (_STATISTIC_LABEL.fullmatch(" ".join(words)) and (len(words) == 1 or exempt_words.isdisjoint(words)))
        or (len(words) <= _MAX_STATISTIC_WORDS and any(map(_STATISTIC_WORD.fullmatch, set(words) - exempt_words)))
    ]


def find_outcome_labels(labels: Sequence[str]) -> list[str]:
    """Return the labels that are an outcome and its negation.

    >>> find_outcome_labels(["funny", "somewhat_funny", "not_funny"]), find_outcome_labels(["Yes", "No"])
    (['funny', 'not_funny'], ['Yes', 'No'])
    """
    phrases = list(map(normalize_label, labels))
    pairs = [{"yes", "no"}, *({match[0], match[1]} for match in map(_NEGATION.fullmatch, phrases) if match)]
    outcomes = set().union(*filter(set(phrases).issuperset, pairs))
    return [label for label, phrase in zip(labels, phrases, strict=True) if phrase in outcomes]


def normalize_label(label: str) -> str:
    """Return the words of ``label`` in lower case, separated by spaces."""
    return " ".join(_split_words(label))


def _split_words(label: str) -> list[str]:
    """Split at punctuation and camel case. The note in "A (n=40)" and the abbreviation in "SE-ResNet" are dropped."""
    if "(" in label or "-" in label:
        label = _HYPHENATED_ABBREVIATION.sub("", re.sub(r"(?<=\S)\s*\(.*\)", "", label))
    return [word.lower() for word in _WORD.findall(label)]
