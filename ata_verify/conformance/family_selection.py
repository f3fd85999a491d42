"""Resolve the arguments ``family`` and ``variance`` to the families that a test runs on."""

from dataclasses import dataclass
from fractions import Fraction

from ata_verify.caller_syntax import format_option
from ata_verify.conformance.rules.base import Rule
from ata_verify.conversion.scalars import parse_rational
from ata_verify.errors import InputError, format_value
from ata_verify.model.families import Family, get_family
from ata_verify.model.instance import Instance

_ALL_FAMILIES = "all"


@dataclass(frozen=True)
class FamilySelection:
    """The families to test on.

    Attributes
    ----------
    families : tuple of Family
        The family of the user's instance, or those of the generated instances.
    skips_refused : bool
        Whether to omit a family that the policy refuses.
    probes_rewards : bool
        Whether to try fractional and negative rewards as well.
    """

    families: tuple[Family, ...]
    skips_refused: bool = False
    probes_rewards: bool = False


def parse_family_names(family: object) -> list[str]:
    """Return the distinct names in one name, comma-separated names or a sequence."""
    if family is None:
        return []
    entries = family.split(",") if isinstance(family, str) else family
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError(f"expected one or more family names, not {format_value(family)}", parameter="family")
    if [str(entry).strip().lower() for entry in entries] == [_ALL_FAMILIES]:
        return [_ALL_FAMILIES]
    return list(dict.fromkeys(get_family(entry.strip() if isinstance(entry, str) else entry).name for entry in entries))


def parse_variance(variance: object, instance: Instance | None, family_names: list[str]) -> Fraction:
    if instance is not None:
        raise InputError("applies to generated instances; set it in the instance", parameter="variance")
    if not any(name == _ALL_FAMILIES or get_family(name).has_variance for name in family_names):
        raise InputError(
            f"applies to Gaussian rewards; add {format_option('family', 'gaussian')}, or {format_option('instance')}",
            parameter="variance",
        )
    number = None if isinstance(variance, list | tuple) else parse_rational(variance, "variance")
    if number is None or not Fraction(1, 10**6) <= number <= 10**6:
        raise InputError(f"expected one number from 1e-6 to 1e6, not {format_value(variance)}", parameter="variance")
    return number


def select_families(rule: Rule, instance: Instance | None, family_names: list[str]) -> FamilySelection:
    """Return the families to test on. Raise ``InputError`` if ``rule`` is undefined on one."""
    if instance is not None:
        if family_names not in ([], [instance.family]):
            names = ", ".join(family_names)
            raise InputError(f"the instance is {instance.family}, not {names}; remove {format_option('family')}")
        rule.validate_instance(instance)
        return FamilySelection((instance.law_family,))
    if family_names == [_ALL_FAMILIES]:
        families = rule.list_generated_families() or [get_family("bernoulli")]
    else:
        families = [get_family(name) for name in family_names or ["bernoulli"]]
    for family in families:
        rule.validate_generation(family)
    skips_refused = family_names == [_ALL_FAMILIES]
    probes_rewards = not family_names or (skips_refused and families[0].has_states)
    return FamilySelection(tuple(families), skips_refused, probes_rewards)
