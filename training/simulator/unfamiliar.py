"""Ways of getting about that have no label, so that the model learns to say so. The figures are estimates."""

import numpy as np

from training.simulator import places
from training.simulator.motion import Motion, add_glances, maybe_stabilise, phase, random_mount
from training.simulator.scenery import Scenery
from training.simulator.signals import Dice


def horse(dice: Dice) -> tuple[Motion, Scenery]:
    motion = Motion(random_mount(dice, head=0.8, chest=0.2), dice.between(5, 30), facing_deg=dice.rng.normal(0, 6))
    gaits = (1.8, 1.6, 0.02), (2.6, 3.5, 0.05), (1.7, 6, 0.09), (2.2, 12, 0.07)  # walk, trot, canter, gallop
    hertz, speed, bounce_m = np.array(gaits[dice.rng.integers(4)]) * dice.rng.uniform(0.85, 1.15, 3)
    beat, rise = phase(dice, hertz, 0.03), 2 * np.pi * hertz * bounce_m
    motion.travel[:, 2] += speed
    motion.sway += np.sin(beat * [0.5, 1, 1] + [0, 0, 1.5]) * [0.08, rise, rise * dice.between(0.4, 1)]
    vigour = rise * dice.scale(25, 110)
    for multiple in (1, 2, 3):
        turns = np.sin(multiple * beat + dice.rng.uniform(0, 7, 3)) * dice.rng.lognormal(0, 0.5, 3)
        motion.looking += turns * vigour * [1, 0.5, 0.5] / multiple
    motion.looking += dice.band(0.3, 7) * vigour * 0.25
    if dice.chance(0.5):  # each hoof shakes the mount
        for multiple in (2, 3, 4):
            motion.looking += np.sin(multiple * beat + dice.rng.uniform(0, 7, 3)) * vigour * dice.scale(0.2, 1.5)
    add_glances(dice, motion, per_s=dice.scale(0.1, 0.6), size_deg=dice.scale(3, 20))
    maybe_stabilise(dice, motion, 0.3)
    scenery = places.outdoors(dice, motion, 2.5, dice.between(0.5, 1), dice.between(2.1, 2.6))
    nodding = motion.sway + np.sin(beat + dice.between(0, 7)) * [0, rise * 0.6, rise * 0.3] + dice.band(0.3, 2) * 0.08
    below_m, ahead_m = dice.between(0.45, 0.8), dice.between(0.9, 1.3)
    scenery.ball(np.array([0, below_m, ahead_m]), nodding, (0.16, 0.25, 0.25), 0.9, carried=True)
    scenery.ball(np.array([0, below_m + 0.25, ahead_m / 2]), nodding, (0.2, 0.28, 0.6), 0.9, carried=True)
    return motion, scenery


def boat(dice: Dice) -> tuple[Motion, Scenery]:
    motion = Motion(random_mount(dice, head=0.35, chest=0.2), dice.between(-5, 20))
    motion.facing_deg = dice.rng.normal(0, 10) if dice.chance(0.6) else dice.between(-180, 180)
    swell = dice.scale(0.3, 3)
    motion.travel += dice.band(0.15, 0.6) * swell * [0.05, 0.12, 0.05] + [0, 0, dice.scale(1, 6)]
    motion.steering += dice.band(0.15, 0.7) * swell * [3, 2.5, 4]
    motion.looking += dice.band(0.2, 3) * dice.scale(0.5, 6)
    add_glances(dice, motion, per_s=dice.scale(0.05, 0.6), size_deg=dice.scale(3, 25))
    maybe_stabilise(dice, motion, 0.4)
    height_m = dice.scale(0.6, 3)
    scenery = places.outdoors(dice, motion, dice.scale(2, 60), dice.between(0.6, 1), height_m)
    scenery.ground = "water"
    if dice.chance(0.8):  # the hull
        depth_m = min(height_m * 0.7, dice.between(0.6, 1.4))
        scenery.fixture((0, depth_m + 0.2, 0.3), (dice.scale(0.35, 1.5), 0.25, dice.scale(1.3, 4)), 0.9)
    if dice.chance(0.3):  # a mast or a sail
        scenery.fixture((dice.rng.normal(0, 0.8), -1, dice.between(1.5, 3)), (dice.scale(0.08, 1), 2.5, 0.2), 0.6)
    return motion, scenery


def rapids(dice: Dice) -> tuple[Motion, Scenery]:
    """A raft, a kayak or a sledge, which rocks and slews between near banks with its rider low down."""
    motion = Motion(random_mount(dice, head=0.5, chest=0.3), dice.between(-5, 25), facing_deg=dice.rng.normal(0, 10))
    speed, rocking = dice.scale(1.5, 6), dice.scale(0.5, 2)
    motion.travel += dice.band(0.15, 0.8) * rocking * speed * [0.12, 0.04, 0.05] + [0, 0, speed]
    motion.steering += dice.band(0.2, 1.2) * rocking * [8, 10, 12]
    motion.looking += dice.band(0.5, 5) * dice.scale(1, 15)
    add_glances(dice, motion, per_s=dice.scale(0.05, 0.6), size_deg=dice.scale(3, 25))
    maybe_stabilise(dice, motion, 0.4)
    scenery = places.outdoors(dice, motion, dice.scale(0.5, 3), dice.between(0.3, 1), dice.between(0.5, 1))
    scenery.ground = "water"
    scenery.fixture((0, dice.between(0.5, 0.75), 0.4), (dice.scale(0.25, 0.6), 0.2, dice.scale(0.7, 1.6)), 0.9)
    return motion, scenery


def skis(dice: Dice) -> tuple[Motion, Scenery]:
    motion = Motion(random_mount(dice, head=0.5, chest=0.2), dice.between(0, 30), facing_deg=dice.rng.normal(0, 15))
    turns, speed = phase(dice, dice.between(0.18, 0.5), 0.15), dice.between(4, 14)
    # Skis slip sideways through each turn, which wheels do not.
    motion.travel += np.cos(turns) * [speed * dice.between(0.15, 0.5), 0, 0] + [0, 0, speed]
    motion.steering += np.sin(turns + np.array([0, 0, 1.3])) * [0, dice.scale(8, 45), dice.scale(4, 25)]
    motion.looking += dice.band(1.5, 10) * dice.scale(2, 20) + dice.band(0.2, 1.5) * dice.scale(2, 8)
    motion.sway += dice.band(0.3, 2) * dice.scale(0.03, 0.25)
    add_glances(dice, motion, per_s=dice.scale(0.1, 0.6), size_deg=dice.scale(3, 20))
    maybe_stabilise(dice, motion, 0.6)
    scenery = places.outdoors(dice, motion, dice.scale(4, 25), dice.between(0.15, 0.7))
    scenery.ground = "tarmac" if dice.chance(0.4) else "plain"  # tracks in snow hide motion as lane markings do
    if dice.chance(0.6):  # someone ahead
        centre = np.array([dice.rng.normal(0, 1), 0.7, dice.scale(3, 10)])
        scenery.ball(centre, dice.band(0.15, 0.5) * [1.5, 0.1, 0.7], (0.35, 0.85, 0.35), 1.1)
    return motion, scenery


def chairlift(dice: Dice) -> tuple[Motion, Scenery]:
    motion = Motion(random_mount(dice, head=0.4, chest=0.1), dice.between(10, 75), facing_deg=dice.rng.normal(0, 40))
    motion.travel += dice.between(2, 6) * np.array([0, dice.between(-0.4, 0.1), 1])
    motion.steering += dice.band(0.15, 0.4) * dice.scale(0.3, 2)
    motion.looking += dice.band(0.2, 3) * dice.scale(0.5, 4)
    add_glances(dice, motion, per_s=dice.scale(0.05, 0.5), size_deg=dice.scale(3, 20))
    maybe_stabilise(dice, motion, 0.4)
    scenery = places.outdoors(dice, motion, 6, dice.between(0.5, 1), dice.scale(5, 20))
    for side in (-1, 1):  # legs and skis
        scenery.fixture((side * 0.15, dice.between(0.8, 1.1), 0.6), (0.1, 0.1, dice.between(0.3, 0.8)), 0.9)
    return motion, scenery


def glide(dice: Dice) -> tuple[Motion, Scenery]:
    """An escalator, a moving walkway or a wheelchair, at a walker's pace with no steps."""
    motion = Motion(random_mount(dice, head=0.3, chest=0.3), dice.between(-10, 20), facing_deg=dice.rng.normal(0, 15))
    slope = dice.sign() * 0.55 if dice.chance(0.4) else 0
    motion.travel += dice.between(0.45, 0.75 if slope else 2) * np.array([0, slope, 1])
    motion.looking += dice.band(0.2, 3) * dice.scale(0.5, 4)
    add_glances(dice, motion, per_s=dice.scale(0.05, 0.5), size_deg=dice.scale(3, 20))
    maybe_stabilise(dice, motion, 0.6)
    scenery = (
        places.stairway(dice, motion, slope) if slope else places.outdoors(dice, motion, 1.3, dice.between(0.3, 1))
    )
    places.add_people(dice, scenery, motion, 1)
    return motion, scenery
