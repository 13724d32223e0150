"""Opening a session on the best terms that a broker allows, or saying why there is none."""

import ssl
from collections.abc import Callable

from flawscope.station.outputs.mqtt.address import Address
from flawscope.station.outputs.mqtt.session import Packet, Session, Terms

_UNSUPPORTED_VERSION = 0x84
_NOT_AUTHORIZED = 0x87
_RETAIN_NOT_SUPPORTED = 0x9A
_QOS_NOT_SUPPORTED = 0x9B
_TERMS_3_1_1 = [
    Terms(mqtt_5=False, qos=qos, retain=retain) for qos in (1, 0) for retain in (True, False)
]
"""A broker of 3.1.1 just hangs up on what it does not allow, so each of these is tried."""


class NoSession(Exception):
    """The message says why."""


class OutOfReach(NoSession):
    """Nothing listens. That may be a passing outage, while any other cause needs a person."""


def connect(address: Address, client_id: str, will: Packet) -> Session:
    """Prefer MQTT 5, as only there does a broker say that it has refused a message."""

    def attempt(terms: Terms) -> Session:
        try:
            return Session(address, client_id, will, terms)
        except OSError as error:
            raise _explained(error, address) from error

    session = _negotiate(attempt)
    if not (session.terms.mqtt_5 and session.terms.will):
        # A broker that was just starting may have failed the better terms by chance.
        session.close()
        session = _negotiate(attempt)
    return session


def _negotiate(attempt: Callable[[Terms], Session]) -> Session:
    terms = Terms()
    while True:
        session = attempt(terms)
        if session.welcome is not None and not session.welcome.is_failure:
            return session
        session.close()
        lesser = _lesser_terms(terms, session)
        if lesser is None or lesser == terms:
            raise NoSession(_why_refused(session))
        terms = lesser


def _lesser_terms(terms: Terms, refused: Session) -> Terms | None:
    code = None if refused.welcome is None else refused.welcome.value
    if code == _QOS_NOT_SUPPORTED:
        return terms._replace(qos=0)
    if code == _RETAIN_NOT_SUPPORTED:
        return terms._replace(retain=False)
    if code == _NOT_AUTHORIZED:  # it may be only the last will's topic that is denied
        return terms._replace(will=False)
    if terms.mqtt_5:
        return _TERMS_3_1_1[0] if code in (None, _UNSUPPORTED_VERSION) else None
    if code is None and not refused.timed_out and terms in _TERMS_3_1_1[:-1]:
        return _TERMS_3_1_1[_TERMS_3_1_1.index(terms) + 1]
    return None


def _why_refused(session: Session) -> str:
    if session.welcome is not None:
        return f"the MQTT broker refuses the connection: {session.welcome}"
    return (
        "the MQTT broker's port is open, but gives no MQTT answer; "
        "check the port, and whether it needs mqtts://"
    )


def _explained(error: OSError, address: Address) -> NoSession:
    if isinstance(error, ssl.SSLCertVerificationError):
        return NoSession(
            f"the MQTT broker's certificate is not trusted ({error.verify_message}); "
            "name your own authority's in the variable SSL_CERT_FILE"
        )
    broken_off = isinstance(error, ssl.SSLError | ConnectionResetError | ConnectionAbortedError)
    if address.tls and (broken_off or "handshake" in str(error)):
        return NoSession(
            "the MQTT broker's port is open, but TLS fails there; "
            "check the port, and whether it needs mqtt:// and not mqtts://"
        )
    return OutOfReach(
        f"the MQTT broker is out of reach ({error.strerror or error}); results are kept for it"
    )
