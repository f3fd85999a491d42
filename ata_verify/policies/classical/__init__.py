"""UCB, KL-UCB and Thompson sampling."""

from ata_verify.policies.classical.klucb import KLUCB
from ata_verify.policies.classical.thompson import Thompson
from ata_verify.policies.classical.ucb import UCB

__all__ = ["KLUCB", "UCB", "Thompson"]
