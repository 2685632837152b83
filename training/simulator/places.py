"""Where an activity happens: rooms, stairs, streets, woods and roads."""

import numpy as np

from training.simulator.motion import Motion
from training.simulator.scenery import Scenery
from training.simulator.signals import SAMPLES, Dice


def eye_height(dice: Dice, motion: Motion) -> float:
    return dice.between(1.35, 1.8) if motion.mount == "head" else dice.between(0.85, 1.6)


def room(dice: Dice, motion: Motion, height_m: float, nearest_wall_m: float, table: bool = False) -> Scenery:
    scenery, bare = Scenery(is_indoors=True), dice.between(0.15, 0.9)
    scenery.plane((0, 1, 0), height_m, dice.between(0.3, 1))
    scenery.plane((0, -1, 0), dice.between(2.4, 3.5) - height_m, bare * dice.between(0.4, 1))
    for side in (-1, 1):
        scenery.plane((side, 0, 0), dice.scale(0.5, 5), bare * dice.between(0.7, 1.2))
        scenery.plane((0, 0, side), dice.scale(nearest_wall_m, 10), dice.between(bare, 1))
    if table:
        below_m = max(height_m - dice.between(0.7, 0.95), 0.2)
        scenery.plane((0, 1, 0), below_m, dice.between(0.5, 1), reach=dice.between(0.9, 2))
    for _ in range(dice.rng.integers(2, 7)):
        centre = np.array([dice.sign() * dice.between(0.8, 2.5), height_m - dice.between(0.3, 1), dice.between(-1, 4)])
        scenery.ball(centre, -motion.travel, tuple(dice.rng.uniform(0.25, 0.7, 3)), dice.between(0.5, 1))
    return scenery


def stairway(dice: Dice, motion: Motion, slope: float) -> Scenery:
    """`slope` is the fall for each metre forward."""
    indoors = dice.chance(0.7)
    scenery, length = Scenery(is_indoors=indoors), np.hypot(1, slope)
    scenery.plane((0, 1 / length, -slope / length), eye_height(dice, motion) / length, dice.between(0.1, 0.9))
    texture = dice.scale(0.08, 0.7) if indoors else 0.9
    for side in (-1, 1):
        scenery.plane((side, 0, 0), dice.scale(0.4, 1.5 if indoors else 5), texture)
    scenery.plane((0, 0, 1), dice.scale(1.5, 6) if indoors else dice.scale(6, 40), texture)
    return scenery


def outdoors(dice: Dice, motion: Motion, nearest_m: float, ground: float, height_m: float | None = None) -> Scenery:
    """A street, a wood or open ground. `ground` is its texture, and nothing stands nearer than `nearest_m`."""
    scenery = Scenery()
    height_m = height_m or eye_height(dice, motion)
    scenery.plane((0, 1, 0), height_m, ground)
    walled = dice.rng.choice([0.25, 0.75, 1])
    for side in (-1, 1):
        if dice.chance(walled):
            scenery.plane((side, 0, 0), nearest_m * dice.scale(1, 10), dice.between(0.7, 1), top=dice.scale(1, 20))
        scenery.plane((0, 0, side), nearest_m * dice.scale(6, 80), 0.9, top=dice.scale(4, 40))
    wooded = dice.chance(0.25)
    for _ in range(dice.rng.integers(5, 10) if wooded else dice.rng.integers(0, 7)):
        radius = dice.scale(0.2, 1) if wooded else dice.scale(0.4, 2.5)
        across = dice.sign() * (radius + nearest_m * dice.scale(0.5, 5))
        centre = np.array([across, height_m - dice.between(0.2, 2.5), dice.between(-5, 22)])
        scenery.ball(centre, -motion.travel, (radius, 8 if wooded else radius * dice.scale(0.6, 2.5), radius), 0.95)
    return scenery


def backdrop(dice: Dice, motion: Motion) -> Scenery:
    """A plain surface that fills the view, such as a wall, a desk or a yard, with things crossing it."""
    scenery = Scenery()
    tilt, distance = np.radians(motion.tilt_deg), dice.scale(0.6, 6)
    ahead = np.array([0, np.sin(tilt), np.cos(tilt)])
    view = np.array([[1, 0, 0], [0, ahead[2], -ahead[1]], ahead])
    scenery.plane(tuple(ahead), distance, dice.scale(0.1, 0.7))
    for is_moving in (True, dice.chance(0.5), False, False):
        centre = np.array([*dice.rng.normal(0, 0.35, 2), 0.85]) @ view * distance
        speed = dice.bursts(0.5, 0.3, 1.3) if dice.chance(0.5) else np.tile(dice.rng.normal(0, 0.3, 3), (SAMPLES, 1))
        radii = tuple(distance * dice.scale(0.06, 0.33) for _ in range(3))
        velocity = speed * [1, 1, 0.1] @ view * (distance if is_moving else 0)
        scenery.ball(centre, velocity, radii, 1.2 if is_moving else dice.between(0.3, 1.2))
    if dice.chance(0.4):  # something large that drags the bare surface along, as far as the tracker can tell
        heading = dice.between(0, 2 * np.pi)
        pace = (1 + 0.5 * dice.band(0.1, 0.5, 1)).clip(0) * dice.scale(0.08, 0.5) * distance
        centre = np.array([*dice.rng.normal(0, 0.25, 2), 0.9]) @ view * distance
        radii = tuple(distance * dice.between(0.12, 0.3) for _ in range(3))
        scenery.ball(centre, pace * [np.cos(heading), np.sin(heading), 0] @ view, radii, 1.2)
    return scenery


def road(dice: Dice, motion: Motion) -> Scenery:
    scenery = Scenery(ground="tarmac")
    night = dice.chance(0.3 if motion.mount == "fixed" else 0.1)  # from inside a dark cab, little says "driving"
    lit = dice.between(0, 0.4) if night else dice.between(0.7, 1)
    scenery.plane((0, 1, 0), dice.between(1.1, 1.6), dice.between(0.15, 0.7), reach=25 if night else 400)
    speed = motion.travel[:, 2].mean()
    for side in (-1, 1):
        if dice.chance(0.85):
            across = (3 + speed / 6) * dice.scale(1, 6)
            scenery.plane((side, 0, 0), across, lit, top=dice.scale(1, 25))
    scenery.plane((0, 0, 1), dice.scale(60, 350), lit, top=dice.scale(5, 80))
    add_traffic(dice, scenery, speed, int(dice.rng.integers(0, 2 if night else 7)))
    return scenery


def add_traffic(dice: Dice, scenery: Scenery, speed: float, vehicles: int) -> None:
    for _ in range(vehicles):
        lane = dice.rng.integers(-2, 3)
        gain = -2 * speed if lane < 0 and dice.chance(0.3) else dice.rng.normal(0, 2 if lane else 0.7)
        centre = np.array([3.2 * lane, 0.3, dice.scale(6, 18 + speed * 2)])
        scenery.ball(centre, dice.band(0.05, 0.5) * [0.2, 0.02, 0.5] + [0, 0, gain], (1.1, dice.scale(0.9, 2), 2), 0.9)


def add_people(dice: Dice, scenery: Scenery, motion: Motion, usual_count: float, nearest_m: float = 1.0) -> None:
    for _ in range(dice.rng.poisson(usual_count)):
        distance = dice.scale(nearest_m, 7 * nearest_m)
        centre = np.array([dice.between(-0.8, 0.8) * distance, dice.between(0.3, 0.9), distance])
        velocity = dice.band(0.2, 2) * dice.scale(0.01, 0.25) * [1, 0.5, 1]
        if dice.chance(0.35):
            velocity += dice.rng.normal(0, 0.7, 3) * [1, 0, 1]
        if dice.chance(0.6):  # the others keep pace with the wearer
            velocity -= motion.travel
        scenery.ball(centre, velocity, (0.27, dice.between(0.5, 0.9), 0.27), dice.between(0.6, 1))


def add_hands(dice: Dice, scenery: Scenery, speed: float, slowest_hz: float = 0.3) -> None:
    for side in (-1, 1):
        centre = np.array([side * dice.between(0, 0.25), dice.between(0.15, 0.5), dice.between(0.3, 0.55)])
        velocity = dice.band(slowest_hz, 3) * speed * dice.scale(0.3, 1.5)
        velocity += dice.bursts(dice.scale(0.05, 0.8), 0.07, 0.6)
        size = dice.scale(0.04, 0.12)
        scenery.ball(centre, velocity, (size, size * dice.between(0.7, 1.3), 0.14), dice.between(0.5, 1), carried=True)
