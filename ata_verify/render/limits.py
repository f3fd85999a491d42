"""Size limits shared by the LaTeX and Coq proofs."""

from collections.abc import Mapping
from typing import Any

from ata_verify.caller_syntax import format_option
from ata_verify.certificate.claims import CheckedCertificate, read_certificate
from ata_verify.errors import InputError


def build_size_error(output_name: str, size: str, claim_count: int, *, depends_on_digits: bool = False) -> InputError:
    """Build the error for an output of ``claim_count`` claims whose ``size`` exceeds a limit."""
    if claim_count == 1:
        remedy = f"{format_option('parameters')} cannot reduce it further, so use the .json certificate"
    else:
        remedy = f"choose fewer parameters with {format_option('parameters', 'NAME')}"
    if depends_on_digits:
        remedy += f", or lower {format_option('digits')}"
    return InputError(f"the {output_name} would be too large: {size}; {remedy}")


def require_claims(claim_count: int, output_name: str, max_claims: int) -> None:
    """Raise ``InputError`` if ``claim_count`` exceeds ``max_claims``."""
    if claim_count > max_claims:
        raise build_size_error(output_name, f"{claim_count:,} claims, where the limit is {max_claims:,}", claim_count)


def read_limited_certificate(certificate: Mapping[str, Any], output_name: str, max_claims: int) -> CheckedCertificate:
    """Check and read ``certificate``. One with more than ``max_claims`` claims is rejected before it is checked."""
    claims = certificate.get("claims") if isinstance(certificate, Mapping) else None
    if not isinstance(claims, list):
        raise InputError(f"the {output_name} is made from a certificate; make one with av.certify(instance)")
    require_claims(len(claims), output_name, max_claims)
    return read_certificate(dict(certificate))
