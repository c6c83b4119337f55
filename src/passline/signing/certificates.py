"""What passline takes from a certificate. Trust comes from its fingerprint, never from its issuer."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from asn1crypto import x509
from cryptography.hazmat.primitives import serialization

from passline.base import digests

_CURVES = ("secp256r1", "secp384r1", "secp521r1")
_LEAST_RSA_BITS = 2048


@dataclass(frozen=True)
class Certificate:
    name: str
    fingerprint: str
    public_key: str
    """A digest of the key in one fixed encoding, so that two certificates for one key are recognised."""
    valid_from: datetime
    valid_until: datetime
    unfit: str | None
    """Why it may not sign at any time."""

    @classmethod
    def of(cls, certificate: x509.Certificate) -> Self:
        name = certificate.subject.native.get("common_name") or certificate.subject.human_friendly
        key = serialization.load_der_public_key(certificate.public_key.dump())
        encoded = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
        return cls(
            name=name if isinstance(name, str) else ", ".join(name),
            fingerprint=digests.of_bytes(certificate.dump()),
            public_key=digests.of_bytes(encoded),
            valid_from=certificate.not_valid_before,
            valid_until=certificate.not_valid_after,
            unfit=_unfit(certificate),
        )

    def problem_at(self, time: datetime) -> str | None:
        """Why it cannot sign at that time, to follow `the certificate`."""
        if self.valid_from <= time <= self.valid_until:
            return self.unfit
        return f"is valid only from {self.valid_from:%Y-%m-%d} to {self.valid_until:%Y-%m-%d}, not on {time:%Y-%m-%d}"


def _unfit(certificate: x509.Certificate) -> str | None:
    key, usage = certificate.public_key, certificate.key_usage_value
    is_strong_rsa = key.algorithm == "rsa" and key.bit_size >= _LEAST_RSA_BITS
    if not is_strong_rsa and not (key.algorithm == "ec" and key.curve[1] in _CURVES):
        return f"has a key that is neither P-256, P-384, P-521 nor RSA of at least {_LEAST_RSA_BITS} bits"
    if usage is not None and not usage.native & {"digital_signature", "non_repudiation"}:
        return "is not meant for signing (its key usage has neither digitalSignature nor nonRepudiation)"
    return None
