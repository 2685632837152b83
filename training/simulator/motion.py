"""How a camera moves during each activity.

Axes are x right, y down and z forward, so turn rates are pitch, yaw and roll. Cadence, bounce and the turn
rates of walking and running span what glasses measured on twelve people in the ClassyGlass data set
(MU-Smart, CC BY 4.0), widened for other mounts. Biking and driving are estimates.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from training.simulator.signals import RATE_HZ, SAMPLES, TIMES_S, Dice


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


def static(dice: Dice) -> Motion:
    motion = Motion("fixed", dice.between(-20, 60))
    if dice.chance(0.08):  # a knock on the table
        motion.looking += dice.band(3, 12) * np.abs(dice.bursts(0.3, dice.scale(0.02, 0.3), 0.3))
    return motion


def stationary(dice: Dice) -> Motion:
    motion = Motion(_mount(dice, head=0.7, chest=0.2), dice.between(-5, 30 if dice.chance(0.55) else 70))
    calm = dice.chance(0.3)
    restlessness = dice.scale(0.015, 0.2) if calm else dice.scale(0.2, 1.5)
    breath = np.sin(2 * np.pi * dice.between(0.18, 0.4) * TIMES_S + dice.between(0, 7))[:, None]
    motion.looking += breath * [dice.scale(0.15, 1.0), 0.05, 0.05] + dice.band(1, 6) * dice.scale(0.05, 0.4)
    motion.sway += breath * [0, 0.002, dice.scale(0.001, 0.005)]
    motion.looking += dice.bursts(1.2, dice.scale(0.01, 0.12), 0.3)  # pulse, swallowing, a moving thumb
    fidgeting = np.exp(dice.band(0.1, 0.7, 1) * dice.between(0.2, 0.8))
    motion.looking += dice.band(0.2, dice.between(1, 4)) * fidgeting * restlessness * dice.scale(1.5, 7) * [1, 1, 0.7]
    motion.sway += dice.band(0.15, 1) * fidgeting * restlessness * dice.scale(0.005, 0.05) * [1, 0.4, 1]
    if not calm or dice.chance(0.3):
        _glance(dice, motion, per_s=dice.scale(0.15, 1.3), size_deg=dice.scale(3, 28))
    if not calm and dice.chance(0.5):  # leaning, reaching, shifting a foot
        lean = dice.bursts(dice.scale(0.2, 0.7), dice.scale(0.03, 0.16), 1.1) * [1, 0.4, 1]
        motion.sway += lean
        motion.looking += lean[:, [2, 0, 0]] * [-dice.between(0, 70), dice.between(-50, 50), dice.between(0, 50)]
    if not calm and dice.chance(0.25):  # chopping, stirring, nodding, chewing
        wave = np.sin(_phase(dice, dice.between(1, 4), 0.2))[:, None] * dice.band(0.1, 0.5, 1).clip(0)
        motion.looking += wave * dice.rng.standard_normal(3) * dice.scale(1, 6)
    return motion


def walking(dice: Dice) -> Motion:
    motion = Motion(_mount(dice, head=0.5, chest=0.15), dice.between(-8, 25 if dice.chance(0.6) else 60))
    speed = dice.between(0.4, 1.0) if dice.chance(0.45) else dice.between(0.9, 1.8)
    pace = (1 + dice.band(0.1, 0.5, 1) * dice.between(0.03, 0.35 if speed < 1 else 0.12)).clip(0.1)
    _gait(dice, motion, 1.2 + 0.45 * speed + dice.between(-0.2, 0.25), dice.between(0.007, 0.02) * speed**0.5, 1.0)
    motion.sway *= pace
    motion.looking *= pace
    slope = dice.sign() * dice.between(0.3, 0.7) if speed < 0.8 and dice.chance(0.2) else 0.0  # stairs
    motion.travel += speed * pace * [0, slope, 1]
    if dice.chance(0.65 if speed < 1 else 0.25):
        motion.steering[:, 1] += dice.bursts(dice.scale(0.15, 0.6), dice.scale(15, 90), dice.between(1.1, 2.2))[:, 0]
    motion.steering[:, 1] += dice.band(0.05, 0.4, 1)[:, 0] * dice.scale(0.5, 10)
    if dice.chance(0.8 if motion.mount == "head" else 0.3):
        _glance(dice, motion, per_s=dice.scale(0.2, 1.1), size_deg=dice.scale(3, 22))
    if motion.mount == "hand" and dice.chance(0.35):  # filming to the side or behind
        motion.facing_deg = dice.between(-180, 180)
    else:
        motion.facing_deg = dice.rng.normal(0, 25 if speed < 1 else 10)
    _maybe_stabilise(dice, motion, 0.15 if motion.mount == "head" else 0.45)
    return motion


def running(dice: Dice) -> Motion:
    motion = Motion(_mount(dice, head=0.55, chest=0.35), dice.between(-5, 25), facing_deg=dice.rng.normal(0, 8))
    _gait(dice, motion, dice.between(2.35, 3.15), dice.between(0.023, 0.05), dice.between(1.4, 2.4))
    motion.travel[:, 2] += dice.between(2, 5)
    motion.steering[:, 1] += dice.band(0.05, 0.4, 1)[:, 0] * dice.scale(1, 12)
    if motion.mount == "head":
        _glance(dice, motion, per_s=dice.scale(0.05, 0.6), size_deg=dice.scale(3, 20))
    _maybe_stabilise(dice, motion, 0.2)
    return motion


def biking(dice: Dice) -> Motion:
    motion = Motion(_mount(dice, head=0.6, chest=0.4), dice.between(-3, 25), facing_deg=dice.rng.normal(0, 6))
    motion.travel[:, 2] += dice.between(3, 9)
    balance = dice.band(0.15, 0.7, 1) * dice.scale(1.5, 8)
    motion.steering += balance * [0, 1, 0] + np.roll(balance, -RATE_HZ // 3) * [0, 0, 0.8]
    if dice.chance(0.75):  # pedalling
        crank = _phase(dice, dice.between(0.9, 1.6), 0.03)[:, None]
        motion.looking += np.sin(crank + dice.rng.uniform(0, 7, 3)) * dice.scale(1.5, 8) * [0.2, 0.8, 1]
        motion.sway += np.sin(crank) * [dice.scale(0.02, 0.12), 0, 0]
    motion.looking += dice.band(2, 14) * dice.scale(1.5, 12) * [1, 0.5, 0.5]
    motion.sway += dice.band(2, 10) * [0, dice.scale(0.01, 0.06), 0]
    if motion.mount == "head":
        _glance(dice, motion, per_s=dice.scale(0.1, 0.7), size_deg=dice.scale(3, 22))
    _maybe_stabilise(dice, motion, 0.25)
    return motion


def driving(dice: Dice) -> Motion:
    mount = "fixed" if dice.chance(0.5) else _mount(dice, head=0.5, chest=0.25)
    motion = Motion(mount, dice.between(-8, 10), facing_deg=dice.rng.normal(0, 4 if mount == "fixed" else 10))
    speed = dice.between(10, 33) if dice.chance(0.7) else dice.between(2.5, 10)
    motion.travel[:, 2] += speed * (1 + dice.band(0.03, 0.15, 1)[:, 0] * 0.1)
    motion.steering[:, 1] += dice.band(0.02, 0.2, 1)[:, 0] * dice.scale(4, 70) / speed
    bumps = np.exp(dice.band(0.2, 1, 1) * dice.between(0.1, 0.8))
    motion.steering += dice.band(0.8, 2.5) * bumps * dice.scale(0.15, 1.5) * [1, 0.15, 0.7]
    motion.looking += dice.band(3, 14) * bumps * dice.scale(0.3, 6) * [1, dice.scale(0.15, 1), 0.5]
    motion.sway += dice.band(0.8, 3) * [0, dice.scale(0.002, 0.02), 0]
    if mount != "fixed":
        motion.looking += dice.band(0.2, 2) * dice.scale(0.5, 4)
    if mount == "head":
        _glance(dice, motion, per_s=dice.scale(0.08, 0.5), size_deg=dice.scale(2, 13))
    return motion


ACTIVITIES: dict[str, Callable[[Dice], Motion]] = {
    activity.__name__: activity for activity in (static, stationary, walking, running, biking, driving)
}


def _mount(dice: Dice, head: float, chest: float) -> str:
    roll = dice.between(0, 1)
    return "head" if roll < head else "chest" if roll < head + chest else "hand"


def _phase(dice: Dice, hertz: float, unsteadiness: float) -> np.ndarray:
    frequency = hertz * (1 + unsteadiness * dice.band(0.1, 0.8, 1)[:, 0])
    return 2 * np.pi * np.cumsum(frequency) / RATE_HZ + dice.between(0, 4 * np.pi)


def _gait(dice: Dice, motion: Motion, steps_hz: float, bounce_m: float, vigour: float) -> None:
    step = _phase(dice, steps_hz, dice.between(0.02, 0.12))[:, None]
    vigour *= dice.scale(0.6, 3.5) if motion.mount == "hand" else dice.scale(0.5, 1.4)
    # Peak deg/s of pitch, yaw and roll, at multiples of the step rate.
    for multiple, peak in ((0.5, (3, 9, 8)), (1, (9, 5, 4)), (1.5, (2, 3, 3)), (2, (4.5, 3, 3)), (3, (3, 1.5, 2))):
        size = vigour * np.array(peak) * dice.rng.lognormal(0, 0.4, 3) * (1 + 0.3 * dice.band(0.2, 1))
        motion.looking += np.sin(multiple * step + dice.rng.uniform(0, 7, 3)) * size
    motion.looking += dice.band(0.3, 6) * vigour * dice.scale(1.5, 5)
    rise = 2 * np.pi * steps_hz * bounce_m
    motion.sway += np.sin(step * [0.5, 1, 1] + [0, 0, 1.2]) * [dice.between(0.04, 0.13), rise, rise / 2]


def _glance(dice: Dice, motion: Motion, per_s: float, size_deg: float) -> None:
    on_head = motion.mount == "head"
    turns = dice.bursts(per_s, size_deg if on_head else size_deg / 2, 0.55 if on_head else 1.1)
    turns[:, 2] = 0.15 * turns[:, 2] + dice.rng.normal(0, 0.12) * turns[:, 1]
    turns[:, 0] *= dice.between(0.25, 0.7)
    motion.looking += turns
    # The lens is in front of and above the pivot, so turning also carries it along.
    motion.sway += np.cross(np.radians(turns), [dice.between(-0.07, 0.07), -0.1, dice.between(0.08, 0.25)])


def _maybe_stabilise(dice: Dice, motion: Motion, probability: float) -> None:
    """Electronic stabilisation smooths rotation away, and leaves the bounce of the lens."""
    if dice.chance(probability):
        smooth = cv2.GaussianBlur(motion.looking, (1, 0), 0, sigmaY=dice.between(0.2, 0.8) * RATE_HZ)
        motion.looking = smooth + (motion.looking - smooth) * dice.scale(0.02, 0.4)
