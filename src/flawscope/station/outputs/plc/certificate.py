"""The OPC UA server's certificate and key: read from their files, which are made if need be."""

import ipaddress
import logging
import os
import socket
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from asyncua.crypto.cert_gen import generate_private_key, generate_self_signed_app_certificate
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID

from flawscope.core.errors import FlawscopeError

_VALID_DAYS = 20 * 365
"""A line must not stop because a date has passed that nobody remembers."""
_PEM_MARK = b"-----BEGIN"
_OWNER_ONLY = 0o600

logger = logging.getLogger("flawscope")


class Identity(NamedTuple):
    """What the server shows to its clients, and the key that proves it."""

    certificate: x509.Certificate
    private_key: RSAPrivateKey

    @property
    def uri(self) -> str:
        """Clients refuse a server that calls itself otherwise than its certificate does."""
        with suppress(x509.ExtensionNotFound, IndexError):
            names = self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
            return names.value.get_values_for_type(x509.UniformResourceIdentifier)[0]
        return usual_uri()


def usual_uri() -> str:
    """The name of this PC's Flawscope among OPC UA applications."""
    return f"urn:{_host_name()}:flawscope"


def load_or_make(certificate: Path, private_key: Path, host: str) -> Identity:
    """Read both files, as PEM or DER. If neither exists, make them first, self-signed."""
    try:
        if not certificate.exists() and not private_key.exists():
            _make(certificate, private_key, host)
        identity = Identity(_read_certificate(certificate), _read_key(private_key))
    except OSError as error:
        raise FlawscopeError(
            f"`certificate` and `private_key`: {error.filename}: {error.strerror}. "
            "Name two files that exist, or two that do not, in a folder that can be written."
        ) from error
    if identity.certificate.public_key() != identity.private_key.public_key():
        raise FlawscopeError(f"`private_key` {private_key} is not the key of {certificate}")
    if (end := identity.certificate.not_valid_after_utc) < datetime.now(UTC):
        logger.warning("%s expired on %s; a PLC may refuse it.", certificate, end.date())
    return identity


def _read_certificate(path: Path) -> x509.Certificate:
    content = path.read_bytes()
    is_pem = _PEM_MARK in content
    try:
        return (x509.load_pem_x509_certificate if is_pem else x509.load_der_x509_certificate)(
            content
        )
    except ValueError as error:
        raise FlawscopeError(f"`certificate` {path} is no certificate in PEM or DER") from error


def _read_key(path: Path) -> RSAPrivateKey:
    content = path.read_bytes()
    is_pem = _PEM_MARK in content
    load = serialization.load_pem_private_key if is_pem else serialization.load_der_private_key
    with suppress(ValueError, TypeError):
        if isinstance(key := load(content, password=None), RSAPrivateKey):
            return key
    raise FlawscopeError(f"`private_key` {path} must be an RSA key in PEM or DER, with no password")


def _make(certificate: Path, private_key: Path, host: str) -> None:
    key = generate_private_key()
    names: list[x509.GeneralName] = [
        x509.UniformResourceIdentifier(usual_uri()),
        x509.DNSName(_host_name()),
    ]
    try:
        if not (address := ipaddress.ip_address(host)).is_unspecified:
            names.append(x509.IPAddress(address))
    except ValueError:
        names.append(x509.DNSName(host.encode("idna").decode()))
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    made = generate_self_signed_app_certificate(key, "Flawscope", {}, names, uses, _VALID_DAYS)
    key_bytes = key.private_bytes(
        _encoding_for(private_key), serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    for path in (certificate, private_key):
        path.parent.mkdir(parents=True, exist_ok=True)
    with open(private_key, "xb", opener=lambda name, how: os.open(name, how, _OWNER_ONLY)) as file:
        file.write(key_bytes)
    certificate.write_bytes(made.public_bytes(_encoding_for(certificate)))
    logger.warning("Made the certificate %s. Have the PLC trust it.", certificate)


def _encoding_for(path: Path) -> serialization.Encoding:
    is_der = path.suffix.lower() in (".der", ".cer")
    return serialization.Encoding.DER if is_der else serialization.Encoding.PEM


def _host_name() -> str:
    return socket.gethostname().encode("idna").decode()
