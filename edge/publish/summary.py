"""Tells the person at the terminal what the segments were."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from edge.messages import Message, Segment

log = logging.getLogger(__name__)


class Summary:
    """A live run logs each segment as it ends. A recording's are kept for the end."""

    def __init__(self, live: bool) -> None:
        self._live = live
        self._lines: list[str] = []

    def send(self, messages: Sequence[Message], open_segment: Segment | None) -> None:
        self._lines += [describe(message) for message in messages if isinstance(message, Segment)]
        if self._live:
            self.show()

    def show(self) -> None:
        for line in self._lines:
            log.info("%s", line)
        self._lines.clear()


def describe(segment: Segment) -> str:
    start, end = (timedelta(seconds=round(t_s)) for t_s in (segment.start_s, segment.end_s))
    seen = ", ".join(f"{label} {seconds:.0f} s" for label, seconds in list(segment.objects.items())[:4] if seconds >= 1)
    return f"{start} - {end}  {segment.label:<12}{segment.reason or f'{segment.confidence:.0%}':<6} {seen}".rstrip()
