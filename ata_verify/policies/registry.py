"""The registry of built-in policies. A policy's module is imported when the policy is first requested."""

import re
from pkgutil import resolve_name
from typing import Any

BUILT_IN_POLICIES = {
    "ata": "ata_verify.policies.scheme:Scheme",
    "ucb": "ata_verify.policies.classical:UCB",
    "klucb": "ata_verify.policies.classical:KLUCB",
    "thompson": "ata_verify.policies.classical:Thompson",
    "imed": "ata_verify.policies.imed:IMED",
    "epsilon-greedy": "ata_verify.policies.epsilon_greedy:EpsilonGreedy",
    "softmax": "ata_verify.policies.softmax:Softmax",
    "exp3": "ata_verify.policies.exp3:Exp3",
    "ossb": "ata_verify.policies.allocation.ossb:OSSB",
    "track-and-stop": "ata_verify.policies.allocation.track_and_stop:TrackAndStop",
}
"""The import path of each policy class, by name. The keyword-only parameters of a class are its options."""


def normalize_name(name: str) -> str:
    """Return a policy or rule name in lower case, without hyphens, underscores or surrounding whitespace."""
    return re.sub("[-_]", "", name.strip().lower())


def find_registered_name(name: str) -> str | None:
    """Return the key of ``BUILT_IN_POLICIES`` that equals ``name`` after normalisation, or None."""
    return next((key for key in BUILT_IN_POLICIES if normalize_name(key) == normalize_name(name)), None)


def import_policy_class(registered_name: str) -> Any:
    """Return the class of the built-in policy ``registered_name``."""
    return resolve_name(BUILT_IN_POLICIES[registered_name])


def is_built_in(policy_class: object) -> bool:
    """Return whether ``policy_class`` is a registered class. A subclass is not."""
    if not isinstance(policy_class, type):
        return False
    names = [name for name, path in BUILT_IN_POLICIES.items() if path.endswith(f":{policy_class.__name__}")]
    return any(import_policy_class(name) is policy_class for name in names)
