"""Certificates: JSON documents from which an independent checker proves the bounds again."""

from ata_verify.certificate.verification import Certificate, Verdict, check
from ata_verify.certificate.writer import VerifiedDocument, build_checked_certificate, certify, dumps

__all__ = ["Certificate", "Verdict", "VerifiedDocument", "build_checked_certificate", "certify", "check", "dumps"]
