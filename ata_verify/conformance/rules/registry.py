"""The registry of rules."""

from collections.abc import Mapping
from typing import Any

from ata_verify.conformance.rules.ata.rule import SchemeRule
from ata_verify.conformance.rules.base import Rule
from ata_verify.conformance.rules.index.rule import DeclaredIndexRule, EpsilonGreedyRule, IMEDRule, KLUCBRule, UCBRule
from ata_verify.conformance.rules.probability.rule import Exp3Rule, ProbabilityRule, SoftmaxRule
from ata_verify.conformance.rules.stopping.rule import StoppingRule
from ata_verify.conformance.rules.thompson.rule import ThompsonRule
from ata_verify.errors import InputError, format_value, suggest_name
from ata_verify.policies.loading import get_conformance_rule
from ata_verify.policies.registry import normalize_name

_RULE_CLASSES: tuple[type[Rule], ...] = (
    SchemeRule,
    UCBRule,
    KLUCBRule,
    ThompsonRule,
    EpsilonGreedyRule,
    SoftmaxRule,
    Exp3Rule,
    IMEDRule,
    DeclaredIndexRule,
    ProbabilityRule,
    StoppingRule,
)
RULES = {rule.name: rule for rule in _RULE_CLASSES}


def select_rule(policy: object, name: object, options: Mapping[str, Any] | None) -> Rule:
    """Return the rule called ``name``. The default is a built-in policy's own, and ``ata`` for any other ``policy``."""
    if name is None:
        name = get_conformance_rule(policy) or SchemeRule.name
    return create_rule(name, options)


def create_rule(name: object, options: Mapping[str, Any] | None = None) -> Rule:
    """Return the rule called ``name``, ignoring case, hyphens and underscores, with the given ``options``."""
    key = normalize_name(name) if isinstance(name, str) else ""
    rule_class = next((rule for rule_name, rule in RULES.items() if normalize_name(rule_name) == key), None)
    if rule_class is None:
        raise InputError(f"{format_value(name)} is unknown; {suggest_name(name, RULES)}", parameter="rule")
    if options is not None and not isinstance(options, Mapping):
        raise InputError(f'expected a mapping such as {{"scale": 1}}, not {format_value(options)}', parameter="options")
    return rule_class(options or {})
