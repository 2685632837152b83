"""When a camera takes its frames, which is not always once a tick."""

from dataclasses import dataclass

import numpy as np

from edge.core.blocks import BLOCK_TICKS
from training.simulator.signals import RATE_HZ, SAMPLES, SAMPLES_PER_TICK, Dice

_LEAD_IN = 7
"""Samples before the first tick, since the frame that a tick shows may be that old."""
_CONVERSIONS = (*[(20, 30), (30, 24), (30, 25)] * 2, (24, 30), (25, 30), (60, 24), (60, 25), (30, 16), (30, 20))
"""Frames a second as filmed and as stored."""


@dataclass(frozen=True)
class Frames:
    starts: np.ndarray
    """For each tick, the sample from which its flow is measured. It need not be whole."""
    ends: np.ndarray
    ticks_apart: np.ndarray
    """What the timestamps say."""

    @property
    def stretch(self) -> np.ndarray:
        """The size of each tick's flow against the truth, which differs where the timestamps are wrong."""
        return np.asarray((self.ends - self.starts) / (self.ticks_apart * SAMPLES_PER_TICK))

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The ticks that have a pair of frames of their own, and for each tick the place of its pair among those."""
        _, firsts, places = np.unique(self.starts + 1j * self.ends, return_index=True, return_inverse=True)
        return firsts, places

    def means(self, signal: np.ndarray) -> np.ndarray:
        """A (samples, 3) signal's mean between each tick's frames."""
        samples = np.arange(SAMPLES)
        totals = np.array([np.interp([self.starts, self.ends], samples, axis) for axis in np.cumsum(signal, 0).T])
        return np.asarray(((totals[:, 1] - totals[:, 0]) / (self.ends - self.starts)).T)


def random_frames(dice: Dice) -> Frames:
    ticks = np.arange(BLOCK_TICKS + 1.0) * SAMPLES_PER_TICK + _LEAD_IN
    if dice.chance(0.12):  # poor light slows a camera down, so one flow field serves several ticks
        step = RATE_HZ / float(dice.rng.choice([12, 10, 7.5, 5, 5]))
        starts = ticks[:-1] // step * step
        return Frames(starts, starts + step, np.full(BLOCK_TICKS, step / SAMPLES_PER_TICK))
    # A file whose rate was changed has even timestamps, but frames that were repeated or dropped. That is a beat.
    filmed_fps, stored_fps = _CONVERSIONS[dice.rng.integers(len(_CONVERSIONS))] if dice.chance(0.5) else (30, 30)
    stamps = _latest_frames(dice, ticks, stored_fps)
    shown = _latest_frames(dice, stamps, filmed_fps) if filmed_fps != stored_fps else stamps.copy()
    if dice.chance(0.15):  # a frame that came late or was repeated, under an even timestamp
        late = dice.rng.integers(1, BLOCK_TICKS, dice.rng.integers(1, 6))
        shown[late] -= (shown[late] - shown[late - 1]) * dice.between(0.4, 0.95)
    return Frames(shown[:-1], np.maximum(shown[1:], shown[:-1] + 0.01), np.diff(stamps) / SAMPLES_PER_TICK)


def _latest_frames(dice: Dice, samples: np.ndarray, fps: float) -> np.ndarray:
    step = RATE_HZ / fps
    offset = dice.between(0, step)
    return np.asarray((samples - offset) // step * step + offset)
