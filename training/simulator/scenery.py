"""What surrounds the camera: planes and balls, in the body's axes."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from training.simulator.signals import RATE_HZ, SAMPLES

Ground = Literal["plain", "tarmac", "water"]


@dataclass
class Scenery:
    planes: list[tuple[float, ...]] = field(default_factory=list)
    """Normal (3), distance, reach, top, texture. A plane ends `reach` away and `top` above the camera."""
    balls: list[np.ndarray] = field(default_factory=list)
    """Each is (samples, 11): centre (3), velocity relative to the body (3), radii (3), texture, carried."""
    ground: Ground = "plain"
    """What the first plane is made of."""
    is_indoors: bool = False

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

    def fixture(self, centre: tuple[float, float, float], radii: tuple[float, float, float], texture: float) -> None:
        """A part of the vehicle."""
        self.ball(np.array(centre), np.zeros((SAMPLES, 3)), radii, texture, carried=True)

    def window(self, centre: np.ndarray, passing: np.ndarray, radii: tuple[float, float, float]) -> None:
        """It stays where it is, while what it shows goes by at the velocity `passing`."""
        constants = np.broadcast_to([*radii, 0.9, False], (SAMPLES, 5))
        self.balls.append(np.hstack([np.broadcast_to(centre, passing.shape), passing, constants]))
