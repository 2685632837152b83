"""Turns the scores of successive blocks into spans of one label."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from edge.activity.scoring import REASONS
from edge.bundle.activity import ActivitySpec, Odds
from edge.core.span import Span
from edge.messages import UNKNOWN

MEMORY_BLOCKS = 30
"""No boundary is placed further back than this."""
PAPER_ETA = 21
_SETTLING_BLOCKS = 5
_LEAST_BELIEVED = 0.02
"""No block rules a label out more firmly than this."""

Change = tuple[int, int]
"""How many of the latest blocks belong to a new label, and that label."""
Decoder = Callable[[np.ndarray, int, int], Change | None]
"""Takes the latest scores, the open span's label and how many of those scores are its own."""


def by_lead(spec: ActivitySpec, needed: float) -> Decoder:
    return _cumulative_test(needed * _caution(spec), spec.decoding.drift)


def by_lead_or_odds(spec: ActivitySpec, needed: float, odds: Odds | None) -> Decoder:
    """The same test on logarithms may end the wait sooner. It tells a label that is ruled out from one that trails."""
    on_scores = by_lead(spec, needed)
    if odds is None:
        return on_scores
    on_logarithms = _cumulative_test(math.log(odds.needed) * _caution(spec), math.log(odds.toll))
    return lambda scores, label, own: (
        on_scores(scores, label, own) or on_logarithms(np.log(scores + _LEAST_BELIEVED), label, own)
    )


def _caution(spec: ActivitySpec) -> np.ndarray:
    return np.array([spec.decoding.caution.get(place, 1) for place in range(len(spec.labels) + len(REASONS))])


def _cumulative_test(needed: np.ndarray, drift: float) -> Decoder:
    """Changes when a label has led by as much as it needs, from the block where its lead began."""

    def decide(scores: np.ndarray, label: int, own: int) -> Change | None:
        newest_first = scores[::-1][:own]
        leads = np.cumsum(newest_first - newest_first[:, [label]] - drift, axis=0) / needed
        back, best = np.unravel_index(leads.argmax(), leads.shape)
        return (int(back) + 1, int(best)) if leads[back, best] >= 1 else None

    return decide


def by_window(scores: np.ndarray, label: int, own: int) -> Change | None:
    """The paper's rule: a block takes the label with the highest sum over the 21 blocks around it."""
    best = int(scores[-PAPER_ETA:].sum(0).argmax())
    return None if best == label else (min(PAPER_ETA // 2 + 1, own), best)


class Segmenter:
    """Covers the time from `start_s` on. Scores are those of `block_scores`."""

    def __init__(self, spec: ActivitySpec, start_s: float, decoder: Decoder) -> None:
        self.start_s = start_s
        self.label: int | None = None
        self._spec, self._decoder = spec, decoder
        self._rivals = len(spec.labels) + len(REASONS)
        self._scores: deque[np.ndarray] = deque(maxlen=MEMORY_BLOCKS)
        self._onsets_s: deque[float] = deque(maxlen=MEMORY_BLOCKS)
        self._total = np.zeros(self._rivals + len(spec.finer))
        self._count = 0
        self._is_first = True

    def push(self, onset_s: float, scores: np.ndarray) -> Span | None:
        """`onset_s` is the boundary if a change starts with this block. Gives the span that ended, if one did."""
        self._scores.append(scores)
        self._onsets_s.append(onset_s)
        self._total = self._total + scores
        self._count += 1
        if self._is_first and self._count <= _SETTLING_BLOCKS:
            self.label = int(self._total[: self._rivals].argmax())
            return None
        return self.decide(self._decoder)

    def decide(self, decoder: Decoder) -> Span | None:
        if self.label is None:
            return None
        scores = np.array(self._scores)
        # Once a span has been announced as the end of another, it keeps its first block.
        movable = self._count if self._is_first else self._count - 1
        change = decoder(scores[:, : self._rivals], self.label, min(movable, len(scores)))
        if change is None:
            return None
        blocks, label = change
        moved = scores[-blocks:].sum(0)
        if self._is_first and self._was_false_start(self._count - blocks, self._total - moved, label):
            self.label = label
            return None
        self._total, self._count = self._total - moved, self._count - blocks
        ended = self.so_far(self._onsets_s[-blocks])
        self.label, self.start_s, self._total, self._count, self._is_first = label, ended.end_s, moved, blocks, False
        return ended

    def _was_false_start(self, blocks: int, total: np.ndarray, rival: int) -> bool:
        needed = self._spec.decoding.opening_lead
        if needed is None or blocks > MEMORY_BLOCKS:
            return blocks <= 1
        return blocks <= 1 or bool(total[self.label] - total[rival] < needed)

    def so_far(self, end_s: float) -> Span:
        labels = self._spec.labels
        if self.label is None:
            return Span(UNKNOWN, self.start_s, end_s, reason="too short")
        if self.label >= len(labels):
            return Span(UNKNOWN, self.start_s, end_s, reason=REASONS[self.label - len(labels)])
        means = (self._total / self._count).tolist()
        detail = {
            output.detail: round(share * (end_s - self.start_s), 3)
            for output, share in zip(self._spec.finer, means[self._rivals :], strict=True)
            if output.detail and output.label == self.label
        }
        return Span(labels[self.label], self.start_s, end_s, means[self.label], detail=detail or None)
