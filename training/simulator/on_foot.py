"""Walking, taking the stairs and running."""

import numpy as np

from training.simulator import places
from training.simulator.motion import Motion, add_gait, add_glances, during, maybe_stabilise, random_mount
from training.simulator.scenery import Scenery
from training.simulator.signals import Dice


def level_walk(dice: Dice) -> tuple[Motion, Scenery]:
    slow = dice.chance(0.42)
    speed = dice.between(0.35, 1.0) if slow else dice.between(0.9, 1.9)
    mount = random_mount(dice, head=0.7 if slow else 0.35, chest=0.17)
    motion = Motion(mount, dice.between(-8, 25 if dice.chance(0.65) else 80))
    pace = (1 + dice.band(0.1, 0.5, 1) * dice.between(0.03, 0.35 if slow else 0.12)).clip(0.1)
    if dice.chance(0.12):  # setting off or stopping
        pace = pace * during(dice, dice.between(0.6, 0.9))
    steps_hz = 1.2 + 0.45 * speed + dice.between(-0.25, 0.25)
    bounce_m = dice.between(0.008, 0.021) * speed**0.5
    add_gait(dice, motion, steps_hz, bounce_m, pace * min(speed + 0.2, 1), unevenness=2.5 if slow else 1)
    motion.travel += speed * pace * [0, 0, 1]
    _find_the_way(dice, motion, turning=0.7 if slow else 0.2)
    if slow and mount == "head" and dice.chance(0.6):  # indoors, the head whips round before each turn
        add_glances(dice, motion, per_s=dice.scale(0.3, 0.8), size_deg=dice.scale(20, 50))
    if mount == "hand" and dice.chance(0.25):  # filming to the side or behind
        motion.facing_deg = dice.between(-180, 180)
    else:
        motion.facing_deg = dice.rng.normal(0, 25 if slow else 10)
    maybe_stabilise(dice, motion, {"head": 0.12, "chest": 0.45, "hand": 0.6}[mount])
    if dice.chance(0.8 if slow else 0.2):
        scenery = places.room(dice, motion, places.eye_height(dice, motion), 1.5, table=dice.chance(0.1))
    else:
        scenery = places.outdoors(dice, motion, 1.3 if dice.chance(0.6) else 4, dice.between(0.25, 1))
        if dice.chance(0.3):  # or a street would always mean wheels
            scenery.ground = "tarmac" if dice.chance(0.5) else "plain"
            places.add_traffic(dice, scenery, speed, dice.rng.poisson(1.5))
    places.add_people(dice, scenery, motion, 0.8)
    _maybe_add_companion(dice, scenery)
    _add_own_body(dice, scenery, motion)
    return motion, scenery


def filmed_walk(dice: Dice) -> tuple[Motion, Scenery]:
    """A camera on a gimbal or in a steady hand, where only the slow pace and a faint bounce tell it from a ride."""
    tilt_deg = dice.between(-12, 12 if dice.chance(0.8) else 45)
    motion = Motion("hand", tilt_deg, facing_deg=dice.rng.normal(0, 15 if dice.chance(0.7) else 50))
    speed = dice.between(0.45, 1.6)
    add_gait(dice, motion, 1.25 + 0.4 * speed + dice.between(-0.2, 0.25), dice.between(0.008, 0.025), 0.7)
    motion.travel[:, 2] += speed * (1 + dice.band(0.1, 0.5, 1)[:, 0] * dice.scale(0.03, 0.2))
    motion.steering[:, 1] += dice.band(0.03, 0.3, 1)[:, 0] * dice.scale(0.3, 8)
    if dice.chance(0.4):  # a slow pan across the sights
        motion.looking += dice.band(0.03, 0.25) * dice.scale(1, 12) * [0.3, 1, 0]
    maybe_stabilise(dice, motion, 1)
    if dice.chance(0.2):
        scenery = places.room(dice, motion, places.eye_height(dice, motion), 3)
    else:
        scenery = places.outdoors(dice, motion, dice.scale(0.8, 6), dice.between(0.15, 1))
        scenery.ground = "tarmac" if dice.chance(0.3) else "plain"
        places.add_traffic(dice, scenery, dice.between(0, 3), dice.rng.poisson(0.7))
    places.add_people(dice, scenery, motion, 2, nearest_m=1.5)
    return motion, scenery


def stairs(dice: Dice) -> tuple[Motion, Scenery]:
    slope = dice.sign() * dice.between(0.4, 0.75)
    motion = Motion(random_mount(dice, head=0.65, chest=0.15), dice.between(0, 35) + 30 * max(slope, 0))
    steps_hz = dice.between(1.1, 2.1)
    add_gait(dice, motion, steps_hz, dice.between(0.01, 0.025), dice.between(0.4, 1), unevenness=3)
    motion.travel += dice.between(0.18, 0.3) * steps_hz * (1 + dice.band(0.1, 0.5, 1) * 0.15) * [0, slope, 1]
    motion.facing_deg = dice.rng.normal(0, 20)
    _find_the_way(dice, motion, turning=0.7)
    maybe_stabilise(dice, motion, 0.1 if motion.mount == "head" else 0.5)
    if motion.mount == "head" and dice.chance(0.5):  # turning at a landing
        add_glances(dice, motion, per_s=dice.scale(0.3, 0.8), size_deg=dice.scale(20, 50))
    scenery = places.stairway(dice, motion, slope)
    places.add_people(dice, scenery, motion, 0.7)
    _add_own_body(dice, scenery, motion)
    return motion, scenery


def running(dice: Dice) -> tuple[Motion, Scenery]:
    mount = random_mount(dice, head=0.5, chest=0.38)
    motion = Motion(mount, dice.between(-5, 25 if dice.chance(0.7) else 50), facing_deg=dice.rng.normal(0, 8))
    vigour = dice.scale(1.5, 3) if mount == "hand" else dice.scale(1.7, 5)
    is_rough, speed = dice.chance(0.3), dice.scale(1.7, 6)
    steps_hz = dice.between(2.4, 3.0) + 0.08 * speed
    add_gait(dice, motion, steps_hz, dice.scale(0.014, 0.05), vigour * dice.between(0.6, 1), 2 if is_rough else 1)
    if is_rough:  # a trail, with things to dodge and to jump
        motion.sway += dice.bursts(dice.scale(0.2, 1), 0.3, 0.6) * [0.6, 1, 0.3]
        add_glances(dice, motion, per_s=dice.scale(0.4, 1.5), size_deg=dice.scale(10, 45))
    if mount == "chest" and dice.chance(0.5):  # each landing sets the harness ringing
        motion.looking += dice.band(4, 12) * dice.scale(15, 100) * [1, 1, 0.35]
    motion.travel[:, 2] += speed * (1 + dice.band(0.1, 0.5, 1)[:, 0] * dice.scale(0.02, 0.2))
    _find_the_way(dice, motion, turning=0.7 if is_rough else 0.2)
    maybe_stabilise(dice, motion, 0.4)
    if dice.chance(0.12):
        scenery = places.room(dice, motion, places.eye_height(dice, motion), 3)
    else:
        scenery = places.outdoors(dice, motion, dice.scale(0.8, 4), dice.between(0.25, 1))
        scenery.ground = "tarmac" if dice.chance(0.2) else "plain"
    places.add_people(dice, scenery, motion, 0.5, nearest_m=1.5)
    _maybe_add_companion(dice, scenery)
    _add_own_body(dice, scenery, motion)
    if dice.chance(0.3):
        places.add_hands(dice, scenery, dice.between(0.3, 0.8), slowest_hz=1)
    return motion, scenery


def _maybe_add_companion(dice: Dice, scenery: Scenery) -> None:
    """Someone who keeps pace in the middle of the view, where the picture then seems to stand still."""
    if dice.chance(0.15):
        centre = np.array([dice.rng.normal(0, 0.4), dice.between(0.3, 0.8), dice.scale(1, 5)])
        velocity = dice.band(0.2, 0.9) * [0.15, 0.02, 0.15] + dice.band(1.5, 2.2) * [0.03, 0.12, 0.03]
        scenery.ball(centre, velocity, (0.3, 0.85, 0.25), 1.1)


def _add_own_body(dice: Dice, scenery: Scenery, motion: Motion) -> None:
    """Whatever moves with the camera could otherwise pass for handlebars."""
    if dice.chance(0.3):
        places.add_hands(dice, scenery, dice.scale(0.01, 0.4))
    if motion.mount == "head" and dice.chance(0.6):
        scenery.fixture((0, dice.between(0.45, 0.6), dice.between(-0.05, 0.1)), (0.25, 0.25, 0.16), 0.7)
        stride = dice.band(0.7, 1.2) * [0.05, 0.2, 0.6]
        for side in (-1, 1):
            scenery.ball(np.array([side * 0.12, 1.1, 0.25]), side * stride, (0.09, 0.4, 0.15), 0.8, carried=True)


def _find_the_way(dice: Dice, motion: Motion, turning: float) -> None:
    """Corners, drift and looking about. `turning` is the chance that there are corners."""
    if dice.chance(turning):
        corners = dice.bursts(dice.scale(0.2, 0.7), dice.scale(15, 90), dice.between(1.0, 2.2))[:, 0]
        motion.steering[:, 1] += corners
        motion.sway[:, 0] += np.radians(corners) * dice.between(0, 0.15)
    motion.steering[:, 1] += dice.band(0.05, 0.4, 1)[:, 0] * dice.scale(0.3, 10)
    if dice.chance(0.85 if motion.mount == "head" else 0.3):
        add_glances(dice, motion, per_s=dice.scale(0.2, 1.3), size_deg=dice.scale(3, 40))
