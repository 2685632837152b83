"""How a camera moves, and the movements that several activities share.

Axes are x right, y down and z forward, so turn rates are pitch, yaw and roll. Cadence, bounce and turn rates span
what glasses measured on twelve people in ClassyGlass (MU-Smart, CC BY 4.0), and a chest sensor on eight in Daily and
Sports Activities (Barshan and Altun).
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from training.simulator.signals import RATE_HZ, SAMPLES, TIMES_S, Dice

# Peak deg/s of pitch, yaw and roll, at multiples of the step rate.
_GAIT_TURNS = ((0.5, (3, 9, 8)), (1, (9, 5, 4)), (1.5, (2, 3, 3)), (2, (4.5, 3, 3)), (3, (3, 1.5, 2)))
_GAIT_VIGOUR = {"head": (0.35, 1.6), "chest": (0.8, 3.0), "hand": (0.7, 6.0)}


def _still() -> np.ndarray:
    return np.zeros((SAMPLES, 3))


@dataclass
class Motion:
    mount: str
    tilt_deg: float
    """How far the camera looks down, on average."""
    travel: np.ndarray = field(default_factory=_still)
    """m/s of the body or vehicle."""
    sway: np.ndarray = field(default_factory=_still)
    """m/s of the camera on top of that."""
    steering: np.ndarray = field(default_factory=_still)
    """deg/s of the body or vehicle."""
    looking: np.ndarray = field(default_factory=_still)
    """deg/s of the camera on top of that."""
    facing_deg: float = 0.0
    """How far the camera points to the right of the way that the body faces."""

    @property
    def is_sport(self) -> bool:
        """Faster than a walk."""
        return bool(self.travel[:, 2].mean() > 2)


def random_mount(dice: Dice, head: float, chest: float) -> str:
    roll = dice.between(0, 1)
    return "head" if roll < head else "chest" if roll < head + chest else "hand"


def phase(dice: Dice, hertz: float, unsteadiness: float) -> np.ndarray:
    """(samples, 1) radians of a rhythm that wanders."""
    frequency = hertz * (1 + unsteadiness * dice.band(0.1, 0.8, 1))
    return 2 * np.pi * np.cumsum(frequency, 0) / RATE_HZ + dice.between(0, 4 * np.pi)


def during(dice: Dice, share: float) -> np.ndarray:
    """(samples, 1): 1 for this share of the time, at the start or the end, and 0 for the rest."""
    edge = (0.5 + (share * TIMES_S[-1] - TIMES_S) / dice.between(0.5, 1.2)).clip(0, 1)
    return edge[:: dice.sign(), None]


def add_gait(
    dice: Dice, motion: Motion, steps_hz: float, bounce_m: float, vigour: float | np.ndarray, unevenness: float = 1
) -> None:
    """`unevenness` is 1 for a steady stride, and more for picking one's way among furniture."""
    step = phase(dice, steps_hz, dice.between(0.02, 0.1) * unevenness)
    turning = vigour * dice.scale(*_GAIT_VIGOUR[motion.mount])
    for multiple, peak in _GAIT_TURNS:
        size = turning * np.array(peak) * dice.rng.lognormal(0, 0.45, 3) * (1 + 0.3 * dice.band(0.2, 1))
        motion.looking += np.sin(multiple * step + dice.rng.uniform(0, 7, 3)) * size
    motion.looking += dice.band(0.3, 6) * turning * dice.scale(1.5, 5) * unevenness
    rise = 2 * np.pi * steps_hz * bounce_m
    sway = np.sin(step * [0.5, 1, 1] + [0, 0, 1.2]) * [dice.between(0.04, 0.13), rise, rise / 2]
    motion.sway += sway * np.minimum(vigour, 1)


def add_glances(dice: Dice, motion: Motion, per_s: float, size_deg: float) -> None:
    on_head = motion.mount == "head"
    turns = dice.bursts(per_s, size_deg if on_head else size_deg / 2, dice.between(0.35, 0.8) if on_head else 1.1)
    turns[:, 2] = 0.15 * turns[:, 2] + dice.rng.normal(0, 0.15) * turns[:, 1]
    turns[:, 0] *= dice.between(0.2, 0.7)
    motion.looking += turns
    # The lens is in front of and above the pivot, so turning also carries it along.
    motion.sway += np.cross(np.radians(turns), [dice.between(-0.07, 0.07), -0.1, dice.between(0.08, 0.25)])


def maybe_stabilise(dice: Dice, motion: Motion, probability: float) -> None:
    """Stabilisation smooths rotation away and leaves the bounce of the lens. An arm with a gimbal damps that too."""
    if not dice.chance(probability):
        return
    turning = motion.looking + motion.steering
    smooth = cv2.GaussianBlur(turning, (1, 0), 0, sigmaY=dice.scale(0.15, 0.9) * RATE_HZ)
    if dice.chance(0.5):  # a level horizon
        smooth[:, 2] *= 0.1
    motion.looking = smooth + (turning - smooth) * dice.scale(0.005, 0.3) - motion.steering
    if motion.mount == "hand":
        motion.sway *= dice.between(0.2, 1)
