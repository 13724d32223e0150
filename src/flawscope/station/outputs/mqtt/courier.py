"""Getting an answer to every message, also from a broker that hangs up on some."""

from collections.abc import Iterator, Sequence
from uuid import uuid4

from flawscope.station.outputs.mqtt.address import Address
from flawscope.station.outputs.mqtt.connecting import connect
from flawscope.station.outputs.mqtt.session import Packet, Session


class Courier:
    """Connects whenever it must, and raises `NoSession` if it cannot."""

    def __init__(self, address: Address, will: Packet) -> None:
        self.session: Session | None = None
        """The latest, which may have ended."""
        self._address, self._will = address, will
        # With one id, the broker ends a stale session before the next begins, and not after.
        self._client_id = f"flawscope-{uuid4().hex[:12]}"

    def connected(self) -> bool:
        """Whether a session is open, as far as is known."""
        return self.session is not None and not self.session.ending

    def open_session(self) -> Session:
        """Give the session that is open, or a new one."""
        if self.session is None or self.session.ending:
            self.session = connect(self._address, self._client_id, self._will)
        return self.session

    def deliver(self, packets: Sequence[Packet]) -> Iterator[str]:
        """Give each one's answer: `TAKEN`, or why it was not."""
        for packet, answer in zip(packets, self.open_session().send(packets), strict=True):
            yield self._deliver_alone(packet) if answer is None else answer

    def _deliver_alone(self, packet: Packet) -> str:
        """Any of those in flight may have ended the session, or none. This finds out."""
        session = self.open_session()
        [answer] = session.send([packet])
        if answer is not None:
            return answer
        self.open_session()  # if the broker has gone, the message is not to blame
        return f"{session.ending}, as for a message that is too large or not allowed"
