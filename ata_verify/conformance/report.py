"""The result of a conformance test."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from inspect import isfunction
from math import floor
from typing import Any, Literal

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.execution.command_lines import build_arguments, join_command, remove_options
from ata_verify.conformance.failure import NONBREAKING_SPACE, Failure, format_failure, format_field
from ata_verify.formatting import format_count

type Verdict = Literal["conforms", "variant", "violates", "inconclusive"]

MIN_COMPLETED_FRACTION = 0.05  # It exceeds the share of any search, so a pass includes frequency trials.


@dataclass(frozen=True)
class Report:
    """The verdict on a policy, with its evidence. It is falsy unless the policy passed, and ``str`` explains it.

    Attributes
    ----------
    policy, rule : str
        The names of the policy and of the rule.
    variants : tuple of str
        The fewest variants that are consistent with every run.
    branches : mapping of str to int
        The visit count of each reachable branch.
    missed : tuple of str
        The reachable branches that were visited too seldom, and the kinds of reward for which time ran out.
    undecided : str
        Why the monitor could not decide, if it could not.
    failure : Failure or None
        The violation, if there is one.
    departures : mapping of str to Failure
        For each variant, a history that the rule does not allow without it.
    fits : mapping of str to float
        The option values, or the Gaussian ``variance``, with which a failing policy passes the whole test.
    further_failure : Failure or None
        After a failure of ``start``, a violation that remains under ``further_options``.
    further_options : mapping of str to float
        The ``warmup`` that the policy has, if there is a ``further_failure``.
    rewards : tuple of str
        The kinds of reward on which the policy was judged.
    untested : mapping of str to str
        The kinds of reward and the families on which it was not judged, each with the reason.
    mishandled_rewards : tuple of str
        The ``untested`` kinds of reward that the policy accepts without an error, but on which it breaks the rule.
    completed : float
        The fraction of the planned steps that the time budget allowed.
    comparisons : int
        The number of times that exposed indices or probabilities, or logged propensities, were compared.
    runs, steps, draws : int
        The numbers of runs, of steps, and of random choices tested for frequency.
    seed, strict, options
        As passed to ``conform``.
    """

    policy: str
    rule: str
    variants: tuple[str, ...] = ()
    branches: Mapping[str, int] = field(default_factory=dict)
    missed: tuple[str, ...] = ()
    undecided: str = ""
    failure: Failure | None = None
    departures: Mapping[str, Failure] = field(default_factory=dict)
    fits: Mapping[str, float] = field(default_factory=dict)
    further_failure: Failure | None = None
    further_options: Mapping[str, float] = field(default_factory=dict)
    rewards: tuple[str, ...] = ()
    untested: Mapping[str, str] = field(default_factory=dict)
    mishandled_rewards: tuple[str, ...] = ()
    completed: float = 1.0
    comparisons: int = 0
    runs: int = 0
    steps: int = 0
    draws: int = 0
    seed: int = 0
    strict: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()  # Of `ata-verify conform`; empty if the policy cannot be imported.
    generation_keywords: Mapping[str, Any] = field(default_factory=dict, repr=False)  # `family` and `variance`.
    # What the rule contributes to the text.
    hint: str = field(default="", repr=False)
    variant_descriptions: Mapping[str, str] = field(default_factory=dict, repr=False)
    show_parameters: bool = field(default=False, repr=False)

    @property
    def verdict(self) -> Verdict:
        """``conforms``, ``variant``, ``violates`` or ``inconclusive``. Only a test that missed no branch can pass."""
        if self.failure:
            return "violates"
        is_incomplete = bool(self.missed) or self.completed < MIN_COMPLETED_FRACTION
        if self.variants and (self.strict or not is_incomplete):
            return "variant"
        return "inconclusive" if is_incomplete or self.undecided else "conforms"

    def __bool__(self) -> bool:
        return self.verdict == "conforms" or (self.verdict == "variant" and not self.strict)

    def replay(self, failure: Failure | None = None) -> str | None:
        """Return a command that reproduces ``failure``: by default the violation, or else the first variant."""
        failure = failure or self.failure or next(iter(self.departures.values()), None)
        if failure is None:
            return None
        is_further_failure = failure is self.further_failure
        is_variant = failure is not self.failure and not is_further_failure
        changed_options = _simplify_numbers(self.further_options) if is_further_failure else {}
        if self.arguments:
            arguments = remove_options(self.arguments, changed_options)
            arguments += build_arguments(option=changed_options, strict=is_variant, replay=failure.token)
            return join_command(["ata-verify", "conform", *arguments], for_shell=True)
        keywords = [f"rule={self.rule!r}", f"replay={failure.token!r}"]
        if is_variant:
            keywords.append("strict=True")
        if options := {**self.options, **changed_options}:
            items = [
                f"{key!r}: {value.__name__ if isfunction(value) else repr(value)}" for key, value in options.items()
            ]
            keywords.append(f"options={{{', '.join(items)}}}")
        keywords += [f"{key}={value!r}" for key, value in self.generation_keywords.items()]
        return f"av.conform({self.policy}, {', '.join(keywords)})"

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON values."""

        def serialize_failure(failure: Failure) -> dict[str, Any]:
            return asdict(failure) | {"replay": self.replay(failure)}

        return {
            "verdict": self.verdict,
            "variants": list(self.variants),
            "branches": dict(self.branches),
            "missed": list(self.missed),
            "failure": self.failure and serialize_failure(self.failure),
            "departures": {name: serialize_failure(failure) for name, failure in self.departures.items()},
            "fits": dict(self.fits),
            "further_failure": self.further_failure and serialize_failure(self.further_failure),
            "further_options": dict(self.further_options),
            "rewards": list(self.rewards),
            "untested": dict(self.untested),
            "mishandled_rewards": list(self.mishandled_rewards),
            "completed": self.completed,
            "comparisons": self.comparisons,
            **{key: getattr(self, key) for key in ("undecided", "policy", "rule", "runs", "steps", "draws", "seed")},
        }

    def __str__(self) -> str:
        lines = [self._format_headline()]
        if self.fits:
            lines.append(self._format_fits())
        if self.failure:
            lines += ["", *self._format_failure(self.failure)]
            lines += format_field("note", self.hint)
        if self.further_failure:
            lines += ["", f"Its warm-up fits {_format_assignments(self.further_options)}. With that, it still fails:"]
            lines += self._format_failure(self.further_failure)
        for name in self.variants or self.departures:
            lines += ["", f"{name}: {self.variant_descriptions[name]}"]
            if name in self.departures:
                lines += self._format_failure(self.departures[name])
        if any(self.branches.values()):
            lines += ["", *self._format_coverage()]
        return "\n".join(lines)

    def _format_fits(self) -> str:
        options = _simplify_numbers(self.fits)
        variance = options.pop("variance", None)
        additions = [format_option("options", options)] if options else []
        if variance:
            additions.append(format_option("variance", variance))
        return f"It fits the rule with {_format_assignments(self.fits)}; to test that, add {' and '.join(additions)}"

    def _format_headline(self) -> str:
        rule = f"the rule {self.rule}"
        if self.undecided:
            return (
                f"inconclusive: {self.policy} breaks {rule} as written, and no variant was found to fit\n"
                f"But {self.undecided}."
            )
        predicates = {
            "conforms": f"follows {rule}",
            "variant": f"follows {rule}, but for {', '.join(self.variants)}",
            "violates": "breaks the protocol" if self.failure and self.failure.protocol else f"breaks {rule}",
            "inconclusive": f"broke no clause of {rule}, but too little was seen of {', '.join(self.missed) or 'it'}",
        }
        headline = f"{self.verdict}: {self.policy} {predicates[self.verdict]}"
        return headline if self.failure else "; ".join([headline, *self._list_limitations()])

    def _list_limitations(self) -> list[str]:
        """Return what a verdict without a violation does not cover, although a reader would assume so."""
        limitations = []
        if self.mishandled_rewards:
            limitations.append(f"it mishandles {' and '.join(self.mishandled_rewards)} rewards")
        if self.completed < 1:
            limitations.append(f"the time budget allowed only {floor(100 * self.completed)}% of the test")
        undefined_count = self.branches.get("undefined", 0)
        if undefined_count > self.steps / 2:
            limitations.append(f"the formula was undefined at {undefined_count:,} steps, which were not judged")
        return limitations

    def _format_failure(self, failure: Failure) -> list[str]:
        return format_failure(failure, self.replay(failure), show_parameters=self.show_parameters)

    def _format_coverage(self) -> list[str]:
        totals = f"{format_count(self.steps, 'step')} in {format_count(self.runs, 'run')}"
        if self.draws:
            totals += f"; {self.draws:,} random choices tested for frequency"
        if self.comparisons:
            totals += f"; {format_count(self.comparisons, 'comparison')} of its own values"
        visits = ", ".join(f"{name}{NONBREAKING_SPACE}{count:,}" for name, count in self.branches.items())
        lines = [totals, *format_field("branches", visits), *format_field("rewards", "; ".join(self.rewards))]
        for subject, reason in self.untested.items():
            lines += format_field("untested", f"{subject}: {reason}")
        if self.completed < 1:
            lines += format_field("time", f"raise {format_option('time_budget')} to run every planned step")
        return lines

    def __repr__(self) -> str:
        # pytest shows this when `assert conform(...)` fails, so it names the cause.
        detail = self.failure.clause if self.failure else ", ".join(self.variants or self.missed)
        return f"<Report: {self.verdict}{f' ({detail})' if detail else ''}>"


def _simplify_numbers(values: Mapping[str, float]) -> dict[str, float]:
    return {name: int(value) if value.is_integer() else value for name, value in values.items()}


def _format_assignments(values: Mapping[str, float]) -> str:
    return " and ".join(f"{name} = {value:g}" for name, value in values.items())
