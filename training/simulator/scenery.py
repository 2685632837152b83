"""What surrounds the camera during each activity: planes and balls, in the body's axes."""

from dataclasses import dataclass, field

import numpy as np

from training.simulator.motion import Motion
from training.simulator.signals import RATE_HZ, SAMPLES, Dice


@dataclass
class Scenery:
    planes: list[tuple[float, ...]] = field(default_factory=list)
    """Normal (3), distance, reach, top, texture. A plane ends `reach` away and `top` above the camera."""
    balls: list[np.ndarray] = field(default_factory=list)
    """Each is (samples, 11): centre (3), velocity relative to the body (3), radii (3), texture, carried."""
    road: bool = False

    def plane(
        self, normal: tuple[float, ...], distance: float, texture: float, reach: float = 400, top: float = 400
    ) -> None:
        self.planes.append((*normal, distance, reach, top, texture))

    def ball(
        self, centre: np.ndarray, velocity: np.ndarray, radii: tuple[float, ...], texture: float, carried: bool = False
    ) -> None:
        """`centre` is where it is halfway through. What is `carried` does not swing when the body turns."""
        track = np.cumsum(velocity, 0) / RATE_HZ
        constants = np.broadcast_to([*radii, texture, carried], (SAMPLES, 5))
        self.balls.append(np.hstack([centre + track - track[SAMPLES // 2], velocity, constants]))


def random_scenery(dice: Dice, activity: str, motion: Motion) -> Scenery:
    scenery = Scenery()
    indoors = dice.chance({"static": 0.7, "stationary": 0.85, "running": 0.1}.get(activity, 0))
    if activity == "walking":
        indoors = dice.chance(0.75 if motion.travel[:, 2].mean() < 1 else 0.25)
    if activity == "driving":
        _road(dice, scenery, motion)
    elif indoors:
        _room(dice, scenery, motion, activity)
    else:
        _outdoors(dice, scenery, motion, activity)
    if dice.chance({"static": 0.35, "stationary": 0.08}.get(activity, 0)):
        scenery = _backdrop(dice, motion)
    if activity != "driving":
        _people(dice, scenery, motion, activity)
    if dice.chance({"static": 0.4, "stationary": 0.65, "walking": 0.15, "running": 0.25}.get(activity, 0)):
        _hands(dice, scenery, fast=activity == "running")
    if activity == "biking" and dice.chance(0.6):
        centre = np.array([0, dice.between(0.3, 0.6), dice.between(0.35, 0.55)])
        scenery.ball(centre, dice.band(0.5, 6) * 0.03, (0.35, dice.between(0.03, 0.1), 0.08), 0.9, carried=True)
    return scenery


def _room(dice: Dice, scenery: Scenery, motion: Motion, activity: str) -> None:
    bare = dice.between(0.25, 0.9)
    scenery.plane((0, 1, 0), dice.between(1.0, 1.7), dice.between(0.3, 1))
    scenery.plane((0, -1, 0), dice.between(0.8, 1.8), bare * dice.between(0.4, 1))
    for side in (-1, 1):
        scenery.plane((side, 0, 0), dice.scale(0.5, 4.5), bare * dice.between(0.7, 1.2))
        scenery.plane((0, 0, side), dice.scale(0.6 if activity == "stationary" else 1.8, 9), dice.between(bare, 1))
    if activity in ("static", "stationary") and dice.chance(0.6):  # a table or a worktop
        scenery.plane((0, 1, 0), dice.between(0.3, 0.8), dice.between(0.5, 1), reach=dice.between(0.9, 2))
    for _ in range(dice.rng.integers(2, 7)):
        centre = np.array([dice.sign() * dice.between(0.8, 2.5), dice.between(0.4, 1.3), dice.between(-1, 4)])
        scenery.ball(centre, -motion.travel, tuple(dice.rng.uniform(0.25, 0.7, 3)), dice.between(0.5, 1))


def _outdoors(dice: Dice, scenery: Scenery, motion: Motion, activity: str) -> None:
    on_wheels = activity == "biking"
    height = dice.between(1.35, 1.8) if motion.mount == "head" else dice.between(0.95, 1.5)
    scenery.plane((0, 1, 0), height, dice.between(0.25, 0.9) if on_wheels else dice.between(0.55, 1))
    for side in (-1, 1):
        if dice.chance(0.75):
            scenery.plane((side, 0, 0), dice.scale(2.5 if on_wheels else 1.2, 20), 0.9, top=dice.scale(1, 15))
        scenery.plane((0, 0, side), dice.scale(30 if on_wheels else 7, 150), 0.9, top=dice.scale(4, 40))
    for _ in range(dice.rng.integers(0, 7)):
        radius = dice.scale(0.4, 2.5)
        centre = np.array([dice.sign() * (radius + dice.scale(0.7, 8)), dice.between(-1, 1.3), dice.between(-5, 18)])
        scenery.ball(centre, -motion.travel, (radius, radius * dice.scale(0.6, 2.5), radius), 0.95)


def _backdrop(dice: Dice, motion: Motion) -> Scenery:
    """A plain surface that fills the view, such as a wall, a desk or a yard, with things crossing it."""
    scenery = Scenery()
    tilt, distance = np.radians(motion.tilt_deg), dice.scale(0.6, 6)
    ahead = np.array([0, np.sin(tilt), np.cos(tilt)])
    view = np.array([[1, 0, 0], [0, ahead[2], -ahead[1]], ahead])
    scenery.plane(tuple(ahead), distance, dice.between(0.25, 0.7))
    for is_moving in (True, dice.chance(0.5), False, False):
        centre = np.array([*dice.rng.normal(0, 0.35, 2), 0.85]) @ view * distance
        speed = dice.bursts(0.5, 0.3, 1.3) if dice.chance(0.5) else np.tile(dice.rng.normal(0, 0.3, 3), (SAMPLES, 1))
        radii = tuple(distance * dice.scale(0.05, 0.22) for _ in range(3))
        scenery.ball(centre, speed * [1, 1, 0.1] @ view * distance * is_moving, radii, 1.2)
    return scenery


def _road(dice: Dice, scenery: Scenery, motion: Motion) -> None:
    scenery.road = True
    night = dice.chance(0.25 if motion.mount == "fixed" else 0.05)  # from inside a dark cab, little says "driving"
    lit = dice.between(0.05, 0.5) if night else dice.between(0.7, 1)
    scenery.plane((0, 1, 0), dice.between(1.1, 1.6), dice.between(0.15, 0.7))
    for side in (-1, 1):
        if dice.chance(0.85):
            scenery.plane(
                (side, 0, 0), dice.scale(4, 45 if motion.mount == "fixed" else 22), lit, top=dice.scale(1, 25)
            )
    scenery.plane((0, 0, 1), dice.scale(60, 350), lit, top=dice.scale(5, 80))
    speed = motion.travel[:, 2].mean()
    for _ in range(dice.rng.integers(0, 7)):
        lane = dice.rng.integers(-2, 3)
        gain = -2 * speed if lane < 0 and dice.chance(0.3) else dice.rng.normal(0, 2 if lane else 0.7)
        centre = np.array([3.2 * lane, 0.3, dice.scale(6, 18 + speed * 2)])
        scenery.ball(centre, dice.band(0.05, 0.5) * [0.2, 0.02, 0.5] + [0, 0, gain], (1.1, dice.scale(0.9, 2), 2), 0.9)
    worn, rigid = motion.mount != "fixed", np.zeros((SAMPLES, 3))
    if worn or dice.chance(0.6):  # the dashboard or the bonnet
        top = dice.between(0.08, 0.3)
        scenery.ball(np.array([0, top + 0.4, 0.8]), rigid, (3, 0.4, 0.35), dice.between(0.3, 0.9), carried=True)
    if worn and motion.mount != "hand":
        scenery.ball(np.array([0, -dice.between(0.45, 0.65), 0.5]), rigid, (3, 0.3, 0.3), 0.5, carried=True)
        for x in (-dice.between(0.35, 0.6), dice.between(0.7, 1.1)):
            scenery.ball(np.array([x, 0, 0.65]), rigid, (0.07, 2, 0.1), 0.7, carried=True)


def _people(dice: Dice, scenery: Scenery, motion: Motion, activity: str) -> None:
    for _ in range(dice.rng.poisson(1.8 if activity in ("static", "stationary") else 0.7)):
        distance = dice.scale(0.7 if activity == "static" else 1.0, 7)
        centre = np.array([dice.between(-0.8, 0.8) * distance, dice.between(0.3, 0.9), distance])
        velocity = dice.band(0.2, 2) * dice.scale(0.01, 0.25) * [1, 0.5, 1]
        if dice.chance(0.35):
            velocity += dice.rng.normal(0, 0.7, 3) * [1, 0, 1]
        if dice.chance(0.6):  # the others keep pace with the wearer
            velocity -= motion.travel
        scenery.ball(centre, velocity, (0.27, dice.between(0.5, 0.9), 0.27), dice.between(0.6, 1))
    if activity == "static" and dice.chance(0.25):  # traffic
        velocity = np.tile(dice.rng.normal(0, 2.5, 3) * [1, 0, 1], (SAMPLES, 1))
        scenery.ball(
            np.array([dice.between(-4, 4), dice.between(0, 2), dice.between(3, 10)]), velocity, (1.5, 0.9, 1.5), 0.9
        )


def _hands(dice: Dice, scenery: Scenery, fast: bool) -> None:
    for side in (-1, 1):
        centre = np.array([side * dice.between(0, 0.25), dice.between(0.15, 0.5), dice.between(0.3, 0.55)])
        speed = dice.between(0.3, 0.8) if fast else dice.scale(0.003, 0.2)
        velocity = dice.band(1 if fast else 0.3, 3) * speed + dice.bursts(dice.scale(0.05, 0.8), 0.07, 0.6)
        size = dice.scale(0.04, 0.12)
        scenery.ball(centre, velocity, (size, size * dice.between(0.7, 1.3), 0.14), dice.between(0.5, 1), carried=True)
