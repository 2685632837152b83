"""Biking and driving. No recording of either was at hand, so the figures are estimates that span real clips' flow."""

import numpy as np

from training.simulator import places
from training.simulator.motion import Motion, add_glances, maybe_stabilise, phase, random_mount
from training.simulator.scenery import Scenery
from training.simulator.signals import RATE_HZ, Dice


def biking(dice: Dice) -> tuple[Motion, Scenery]:
    mount = random_mount(dice, head=0.45, chest=0.35)
    off_road = mount != "hand" and dice.chance(0.4)
    tilt_deg = dice.between(5, 65 if mount == "chest" else 40) if off_road else dice.between(-5, 25)
    motion = Motion(mount, tilt_deg, facing_deg=dice.rng.normal(0, 35 if mount == "hand" else 12))
    speed = dice.between(2.6, 9)
    motion.travel[:, 2] += speed * (1 + dice.band(0.05, 0.3, 1)[:, 0] * dice.scale(0.02, 0.15))
    # A bicycle stays up by weaving, and leans into each turn just before it.
    weaving = dice.band(0.15, 0.8, 1) * (dice.scale(5, 28) if off_road else dice.scale(1.2, 9))
    motion.steering += weaving * [0, 1, 0] + np.roll(weaving, -RATE_HZ // 3) * [0, 0, dice.between(0.3, 1)]
    if dice.chance(0.4 if off_road else 0.7):  # pedalling
        crank = phase(dice, dice.between(0.8, 1.6), 0.03)
        motion.looking += np.sin(crank + dice.rng.uniform(0, 7, 3)) * dice.scale(1.5, 12) * [0.2, 0.8, 1]
        motion.sway += np.sin(crank) * [dice.scale(0.01, 0.1), 0, 0]
    roughness = dice.scale(15, 170) if off_road else dice.scale(0.8, 12)
    roughness = roughness * np.exp(dice.band(0.2, 1, 1) * dice.between(0.1, 0.5))
    motion.looking += dice.band(dice.scale(1.2, 4), dice.scale(5, 14)) * roughness * [1, 0.5, 0.5]
    motion.steering += dice.band(0.5, 4) * roughness * [0.3, 0.1, 0.15]
    motion.sway += dice.band(1, 8) * roughness * dice.scale(0.002, 0.006) * [0.3, 1, 0.3]
    motion.looking += dice.band(0.2, 1.5) * dice.scale(0.5, 8 if mount == "hand" else 4)
    if mount != "chest":
        add_glances(dice, motion, per_s=dice.scale(0.1, 0.8), size_deg=dice.scale(3, 28))
    maybe_stabilise(dice, motion, 0.35 if off_road else 0.65)
    if off_road:
        scenery = places.outdoors(dice, motion, 1.2, dice.between(0.3, 1))
    else:
        scenery = places.outdoors(dice, motion, dice.scale(1.8, 6), dice.between(0.25, 1))
        places.add_traffic(dice, scenery, speed, dice.rng.poisson(0.5))
    scenery.ground = "tarmac" if dice.chance(0.25) else "plain"
    places.add_people(dice, scenery, motion, 0.5, nearest_m=2.5)
    if dice.chance({"head": 0.4, "chest": 0.85, "hand": 0.1}[mount]):
        _add_handlebars(dice, scenery, dice.between(0.45, 0.7) if mount == "head" else dice.between(0.15, 0.4))
    return motion, scenery


def driving(dice: Dice) -> tuple[Motion, Scenery]:
    mount = "fixed" if dice.chance(0.5) else random_mount(dice, head=0.5, chest=0.25)
    motion = Motion(mount, dice.between(-8, 10), facing_deg=dice.rng.normal(0, 4 if mount == "fixed" else 10))
    speed = dice.between(10, 33) if dice.chance(0.7) else dice.between(3, 10)
    motion.travel[:, 2] += speed * (1 + dice.band(0.03, 0.15, 1)[:, 0] * 0.1)
    motion.steering[:, 1] += dice.band(0.02, 0.15, 1)[:, 0] * dice.scale(4, 70) / speed
    bumps = np.exp(dice.band(0.2, 1, 1) * dice.between(0.1, 0.8))
    motion.steering += dice.band(0.8, 2.5) * bumps * dice.scale(0.05, 1.5) * [1, 0.15, 0.7]
    motion.looking += dice.band(3, 14) * bumps * dice.scale(0.08, 6) * [1, dice.scale(0.15, 1), dice.scale(0.3, 1.5)]
    motion.sway += dice.band(0.8, 3) * [0, dice.scale(0.002, 0.02), 0]
    if mount != "fixed":
        motion.looking += dice.band(0.2, 2) * dice.scale(0.5, 4)
    if mount == "head":
        add_glances(dice, motion, per_s=dice.scale(0.08, 0.6), size_deg=dice.scale(2, 20))
    maybe_stabilise(dice, motion, 0.1)
    scenery = places.road(dice, motion)
    if mount != "fixed" or dice.chance(0.55):  # the dashboard or the bonnet
        scenery.fixture((0, dice.between(0.48, 0.7), 0.8), (3, 0.4, 0.35), dice.between(0.3, 0.9))
    if mount in ("head", "chest"):  # the roof and its pillars
        scenery.fixture((0, -dice.between(0.45, 0.65), 0.5), (3, 0.3, 0.3), 0.5)
        for across in (-dice.between(0.35, 0.6), dice.between(0.7, 1.1)):
            scenery.fixture((across, 0, 0.65), (0.07, 2, 0.1), 0.7)
    return motion, scenery


def _add_handlebars(dice: Dice, scenery: Scenery, below_m: float) -> None:
    ahead_m, texture = dice.between(0.3, 0.55), dice.between(0.6, 1.1)
    # The rider moves over the bicycle, so from the camera all of this moves together.
    shaking = dice.band(0.5, 6) * dice.scale(0.01, 0.12)
    parts = [((0.0, below_m, ahead_m), (0.38, dice.between(0.02, 0.06), 0.05))]
    parts += [((0, below_m + 0.35, ahead_m + 0.1), (0.05, 0.25, 0.4))]
    parts += [((side * 0.28, below_m * 0.8, ahead_m * 0.6), (0.06, 0.07, ahead_m * 0.6)) for side in (-1, 1)]
    for centre, radii in parts:
        scenery.ball(np.array(centre), shaking, radii, texture, carried=True)
