"""What a destination for messages must do."""

from collections.abc import Sequence
from typing import Protocol

from edge.messages import Message, Segment


class Sink(Protocol):
    def send(self, messages: Sequence[Message], open_segment: Segment | None) -> None:
        """`open_segment`, if given, is what to deliver should the process die before that segment ends."""
