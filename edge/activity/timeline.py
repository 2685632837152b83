"""The activity branch: blocks' scores in, the current activity and finished segments out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edge.activity.segments import Segmenter, by_lead, by_lead_or_odds, by_window
from edge.bundle.activity import ActivitySpec
from edge.core.blocks import BLOCK_TICKS, HOP_TICKS
from edge.core.frame import FPS
from edge.core.span import Span


@dataclass(frozen=True)
class Current:
    span: Span
    scores: dict[str, float]


class Timeline:
    """One unbroken run of frames, from `start_s` until it is closed."""

    def __init__(
        self, spec: ActivitySpec, start_s: float, decoder: str = "quick", first_frame_s: float | None = None
    ) -> None:
        self._labels = spec.labels
        self._first_frame_s = start_s if first_frame_s is None else first_frame_s
        decoding = spec.decoding
        is_paper = decoder == "paper"
        quick = by_lead_or_odds(spec, decoding.quick_lead, decoding.quick_odds)
        self._quick = Segmenter(spec, start_s, by_window if is_paper else quick)
        self._sure = Segmenter(spec, start_s, by_window if is_paper else by_lead(spec, decoding.sure_lead))
        self._closing = None if is_paper else by_lead(spec, decoding.closing_lead)

    def push_scores(self, scores: np.ndarray, end_tick: int) -> Iterator[Span | Current]:
        # A block takes the new label once that fills half of it, which the previous block's did not.
        onset_s = self._first_frame_s + (end_tick - (BLOCK_TICKS + HOP_TICKS) / 2) / FPS
        self._quick.push(onset_s, scores)
        if ended := self._sure.push(onset_s, scores):
            yield ended
        end_s = self._first_frame_s + end_tick / FPS
        now = (self._sure if self._sure.label == self._quick.label else self._quick).so_far(end_s)
        now = replace(now, start_s=max(now.start_s, self._sure.start_s))
        yield Current(now, dict(zip(self._labels, scores.tolist(), strict=False)))

    def so_far(self, end_s: float) -> Span:
        """The open segment, if it ended now."""
        return self._sure.so_far(end_s)

    def close(self, end_s: float) -> Iterator[Span]:
        if self._closing and (ended := self._sure.decide(self._closing)):
            yield ended
        yield self.so_far(end_s)
