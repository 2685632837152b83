"""Gathers segments, and when each kind of object was last in view during each."""

import bisect
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from edge.errors import EdgeError
from edge.messages import Message, ObjectEvent, Segment

MAX_SEGMENTS = 100_000
MAX_TRACKS = 2_000_000
Sightings = dict[str, tuple[float, float]]
"""By label: from and until when it was last in view, in seconds after a segment's start."""


@dataclass(slots=True)
class _Track:
    label: str
    appeared_s: float = math.inf
    left_s: float = -math.inf


class Index:
    """A sink. Messages may come in any order, and more than once."""

    def __init__(self) -> None:
        self.segments: dict[tuple[str, str], Segment] = {}
        self._tracks: dict[tuple[str, str, int], _Track] = {}

    def send(self, messages: Sequence[Message], open_segment: Segment | None = None) -> None:
        for message in messages:
            if isinstance(message, Segment):
                self.segments.setdefault((message.device, message.id), message)
            elif isinstance(message, ObjectEvent):
                # With one of its events missing, a track counts for the moment of the other.
                track = self._tracks.setdefault((message.device, message.run, message.track), _Track(message.label))
                track.appeared_s, track.left_s = min(track.appeared_s, message.t_s), max(track.left_s, message.t_s)
        if len(self.segments) > MAX_SEGMENTS or len(self._tracks) > MAX_TRACKS:
            raise EdgeError(f"A report holds {MAX_SEGMENTS:,} segments and {MAX_TRACKS:,} tracks. Give it fewer days.")

    def entries(self) -> list[tuple[Segment, Sightings]]:
        """In order of time."""
        runs: dict[tuple[str, str], list[tuple[Segment, Sightings]]] = defaultdict(list)
        for segment in sorted(self.segments.values(), key=lambda segment: segment.start_s):
            runs[segment.device, segment.run].append((segment, {}))
        for (device, run, _), track in sorted(self._tracks.items(), key=lambda item: item[1].left_s):
            entries = runs[device, run]
            first = bisect.bisect_right(entries, track.appeared_s, key=lambda entry: entry[0].end_s)
            last = bisect.bisect_left(entries, track.left_s, key=lambda entry: entry[0].start_s)
            for segment, sightings in entries[first:last]:
                from_s, until_s = max(track.appeared_s, segment.start_s), min(track.left_s, segment.end_s)
                sightings[track.label] = round(from_s - segment.start_s, 2), round(until_s - segment.start_s, 2)
        return sorted((entry for entries in runs.values() for entry in entries), key=lambda entry: entry[0].start)
