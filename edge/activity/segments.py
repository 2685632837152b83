"""Turns the scores of successive blocks into stretches of one label."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MEMORY_BLOCKS = 30
"""No boundary is placed further back than this."""
QUICK_LEAD, SURE_LEAD = 1.2, 3.3
"""The summed lead that another label needs to become the current activity, and to end a segment."""
PAPER_ETA = 21
_SETTLING_BLOCKS = 5
_DRIFT = 0.05

Change = tuple[int, int]
"""How many of the latest blocks belong to a new label, and that label."""
Decoder = Callable[[np.ndarray, int, int], Change | None]
"""Takes the latest scores, the open stretch's label and how many of those scores are its own."""


def by_lead(needed: float) -> Decoder:
    """A cumulative-sum test: change when a label has led by enough, from the block where its lead began."""

    def decide(scores: np.ndarray, label: int, own: int) -> Change | None:
        newest_first = scores[::-1][:own]
        leads = np.cumsum(newest_first - newest_first[:, [label]] - _DRIFT, axis=0)
        back, best = np.unravel_index(leads.argmax(), leads.shape)
        return (int(back) + 1, int(best)) if leads[back, best] >= needed else None

    return decide


def by_window(scores: np.ndarray, label: int, own: int) -> Change | None:
    """The paper's rule: a block takes the label with the highest sum over the 21 blocks around it."""
    best = int(scores[-PAPER_ETA:].sum(0).argmax())
    return None if best == label else (min(PAPER_ETA // 2 + 1, own), best)


@dataclass(frozen=True)
class Stretch:
    label: int
    start_s: float
    end_s: float
    confidence: float


class Segmenter:
    """Covers the time from `start_s` on, once it has had a block."""

    def __init__(self, start_s: float, decoder: Decoder) -> None:
        self.start_s = start_s
        self.label: int | None = None
        self._decoder = decoder
        self._scores: deque[np.ndarray] = deque(maxlen=MEMORY_BLOCKS)
        self._onsets_s: deque[float] = deque(maxlen=MEMORY_BLOCKS)
        self._total: np.ndarray | float = 0.0
        self._count = 0
        self._is_first = True

    def push(self, onset_s: float, scores: np.ndarray) -> Stretch | None:
        """`onset_s` is the boundary if a change starts with this block. Gives the stretch that ended, if one did."""
        self._scores.append(scores)
        self._onsets_s.append(onset_s)
        self._total = self._total + scores.astype(float)
        self._count += 1
        if self._is_first and self._count <= _SETTLING_BLOCKS:
            self.label = int(np.argmax(self._total))
            return None
        return self.decide(self._decoder)

    def decide(self, decoder: Decoder) -> Stretch | None:
        if self.label is None:
            return None
        scores = np.array(self._scores)
        # Once a stretch has been announced as the end of another, it keeps its first block.
        change = decoder(scores, self.label, min(self._count - (not self._is_first), len(scores)))
        if change is None:
            return None
        blocks, label = change
        if self._is_first and self._count - blocks <= 1:
            self.label = label
            return None
        moved = scores[-blocks:].sum(0)
        self._total, self._count = self._total - moved, self._count - blocks
        ended = self.so_far(self._onsets_s[-blocks])
        self.label, self.start_s, self._total, self._count, self._is_first = label, ended.end_s, moved, blocks, False
        return ended

    def so_far(self, end_s: float) -> Stretch:
        assert self.label is not None
        return Stretch(self.label, self.start_s, end_s, float(np.asarray(self._total)[self.label]) / self._count)
