"""Which of the log's messages to send next. One that is refused steps aside, and is kept."""

from collections.abc import Mapping

from flawscope.station.log.log import Log
from flawscope.station.log.rows import Message
from flawscope.station.outputs.mqtt.session import TAKEN

_AT_ONCE = 100


class Outbox:
    """One sender's messages, for one thread. A log that is in use raises `Unavailable`."""

    def __init__(self, log: Log, sender: str) -> None:
        self.refusals: Mapping[str, str] = {}
        """The latest cause, for each topic that has refused messages. Any thread may read it."""
        self._log, self._sender = log, sender
        self._last_tried = 0
        self._taken: set[int] = set()
        self._refused: dict[str, dict[int, str]] = {}

    def untried(self) -> dict[int, Message]:
        """Give the next in order."""
        with self._log.impatient():
            self.drop_taken()
            return self._log.unsent(self._sender, _AT_ONCE, after=self._last_tried)

    def to_try_again(self) -> dict[int, Message]:
        """Give one refused message of each topic, each in its turn."""
        messages = {}
        with self._log.impatient():
            for topic, refused in list(self._refused.items()):
                number = next(iter(refused))
                if found := self._log.unsent(self._sender, 1, after=number - 1).get(number):
                    messages[number] = found
                else:  # someone has deleted it
                    self._note(topic, number, TAKEN)
        return messages

    def answered(self, number: int, message: Message, answer: str) -> None:
        """Take in the broker's answer."""
        self._last_tried = max(self._last_tried, number)
        if answer == TAKEN:
            self._taken.add(number)
        self._note(message.topic, number, answer)

    def start_over(self) -> None:
        """Try all again, in order, as the broker has changed its mind."""
        self._last_tried = 0

    def drop_taken(self) -> None:
        """Remove from the log what the broker has taken."""
        if self._taken:
            with self._log.impatient():
                self._log.mark_sent(self._taken)
            self._taken.clear()

    def _note(self, topic: str, number: int, answer: str) -> None:
        refused = self._refused.setdefault(topic, {})
        refused.pop(number, None)
        if answer != TAKEN:
            refused[number] = answer
        if not refused:
            del self._refused[topic]
        self.refusals = {
            name: next(reversed(causes.values())) for name, causes in self._refused.items()
        }
