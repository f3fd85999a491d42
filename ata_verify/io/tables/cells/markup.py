"""Remove Markdown and LaTeX formatting from cells, and split a LaTeX table into rows."""

import re
from collections.abc import Iterable, Iterator


def _compile_replacements(*replacements: tuple[str, str]) -> list[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), replacement) for pattern, replacement in replacements]


_MARKUP_CHARACTERS = "*\\$±{`<"
_MARKUP_CHARACTER = re.compile(f"[{re.escape(_MARKUP_CHARACTERS)}]")
_MIN_LONG_TEXT_LENGTH = 80
_NUMBER = r"\d*[.,]?\d+"
_FONT = "textbf|textit|textsc|texttt|textrm|text|emph|underline|mathbf|mathrm|mathit|bm|boldsymbol|num"
_DELIMITERS = _compile_replacements(
    (r"(?<!\\)\$(.*?)(?<!\\)\$|\\\((.*?)\\\)", r"\1\2"),
    (r"^(\*{1,3}|__|`)(.+?)\1(?=$|\s*(?:±|\+|\\pm))", r"\2"),
    (r"^_([-\d.,%]+)_$|<(?:b|strong|i|em|u)>(.*?)</\w+>", r"\1\2"),
)
_LATEX_COMMANDS = _compile_replacements(
    (r"\\[hv]?phantom\{[^{}]*\}", ""),
    (r"\{([,.])\}", r"\1"),
    (r"\\(?:bfseries|bf|itshape|it|small|footnotesize|scriptsize|tiny|boldmath)\b\s*|\\[,!]", ""),
    (r"\\(?:cell|row)?color(?:\[\w+\])?\{[^{}]*\}", ""),
    # After a digit, a fraction would be part of a mixed number.
    (rf"(?<!\d)\\(?:[dts]|nice)?frac\s*(?:\{{({_NUMBER})\}}|(\d))\s*(?:\{{({_NUMBER})\}}|(\d))", r"\1\2/\3\4"),
    (r"\s*\\(?:times|cdot)\s*10\^(?:\{([+-]?\d+)\}|(\d))", r"e\1\2"),
    (rf"\\(?:{_FONT}|textcolor\{{\w+\}}|multirow(?:\[\w\])?\{{\d+\}}\{{[^{{}}]*\}})\{{([^{{}}]*)\}}", r"\1"),
    (r"\\multicolumn\{1\}\{[^{}]*\}\{([^{}]*)\}|^\{([^{}]*)\}", r"\1\2"),
    (r"\\([%&_#])", r"\1"),
)
_DELIMITED_NUMBER = re.compile(r"(\$|\*\*)([-\d.]+)\1")  # The commonest markup, which needs no replacements.
_UNCERTAINTY = re.compile(
    rf"(?P<mean>[+\-−]?[\d.,/]+(?:[eE][+-]?\d+)?)\s*(?P<percent>%?)[\s_{{(]*(?:±|\+/?-|\\pm)\s*"
    rf"{_NUMBER}(?:[eE][+-]?\d+)?\s*(?P<error_percent>%?)[)}}]*"
)
_MAX_CELL_LENGTH = 1000
_MAX_NESTING = 5

# Some programs write percentages without the backslash.
_LATEX_COMMENT = re.compile(r"(?<![\\\d])%.*|(?<=\\\\)%.*")
_LATEX_ROW_END = re.compile(r"\\\\\*?(?:\[[^\]]*\])?|\\tabularnewline")
_LATEX_RULE = re.compile(
    r"\\(?:hline|toprule|midrule|bottomrule|addlinespace|endhead|endfirsthead|endfoot|endlastfoot)\b(?:\[[^\]]*\])?"
    r"|\\(?:cmidrule|cline)(?:\(\w*\))?\{[^{}]*\}"
)
_LATEX_COMMAND_LINE = re.compile(r"\s*\\(?:begin|end|centering|caption|label|multicolumn)\b[^&]*")
_LATEX_INDEX_NAME = re.compile(r"[^&]*(?:&\s*)+\\\\\s*\\midrule\s*")
_LATEX_ENVIRONMENT = re.compile(
    r"\\(?:begin|end)\{(?:tabular|longtable|array)[*x]?\}(?:\[\w\])?(?:\{(?:[^{}]|\{[^{}]*\})*\})*"
)
_LATEX_SEPARATOR = re.compile(r"(?<!\\)&")


def has_markup(text: str) -> bool:
    """Return whether ``strip_markup`` may change ``text``."""
    if len(text) < _MIN_LONG_TEXT_LENGTH:
        has_character = bool(_MARKUP_CHARACTER.search(text))
    else:  # Every line is tested, and a search for one character is several times faster than the pattern.
        has_character = any(map(text.__contains__, _MARKUP_CHARACTERS))
    has_sum = "+" in text and ("+-" in text or "+/-" in text)
    return has_character or has_sum or ("_" in text and (text[0] == "_" or "__" in text))


def strip_markup(cell: str) -> str:
    r"""Remove fonts, math mode and a ± uncertainty, and write ``\frac`` with a slash.

    >>> strip_markup("**0.5** ± 0.01"), strip_markup(r"$\mathbf{\frac{2}{5}}$"), strip_markup("50 ± 2%")
    ('0.5', '2/5', '50%')
    """
    if not has_markup(cell) or len(cell) > _MAX_CELL_LENGTH:
        return cell
    if match := _DELIMITED_NUMBER.fullmatch(cell):
        return match[2]
    for _ in range(_MAX_NESTING):
        previous = cell
        for pattern, replacement in _DELIMITERS + _LATEX_COMMANDS if "\\" in cell or "{" in cell else _DELIMITERS:
            cell = pattern.sub(replacement, cell.strip())
        cell = cell.strip()
        if cell == previous or not has_markup(cell):
            break
    match = _UNCERTAINTY.fullmatch(cell)
    if not match:
        return cell
    # "0.5 ± 2%" may be a relative error, so it is left for the caller to reject.
    if match["error_percent"] and not match["percent"] and re.match(r"[+\-−]?0?[.,]", match["mean"]):
        return cell
    return match["mean"] + (match["percent"] or match["error_percent"])


def strip_cells(cells: list[str]) -> list[str]:
    """Return the cells of one row without markup and surrounding spaces."""
    cells = list(map(str.strip, cells))
    return list(map(strip_markup, cells)) if has_markup("".join(cells)) or "_" in "".join(cells) else cells


def split_latex(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row. If there is a tabular environment, only its rows count."""
    uncommented_lines = [_LATEX_COMMENT.sub("", line) if "%" in line else line for line in lines]
    is_inside = not any(map(_LATEX_ENVIRONMENT.search, uncommented_lines))
    for line_number, line in enumerate(uncommented_lines, start=1):
        next_line = "".join(uncommented_lines[line_number : line_number + 1])
        # pandas puts the name of the index on a line of its own, under the header.
        if "\\midrule" in line + next_line and _LATEX_INDEX_NAME.fullmatch(line + next_line):
            continue
        for index, part in enumerate(_LATEX_ENVIRONMENT.split(line)):
            if index:
                is_inside = not is_inside
            for row in _LATEX_ROW_END.split(_LATEX_RULE.sub("", part)) if is_inside else ():
                if not _LATEX_COMMAND_LINE.fullmatch(row):
                    yield line_number, strip_cells(_LATEX_SEPARATOR.split(row))
