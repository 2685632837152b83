"""Lenses, from narrow to fisheye, as the ray behind each cell."""

from dataclasses import dataclass

import numpy as np

from edge.core.flow_field import GRID
from training.simulator.signals import Dice

_CENTRES = (np.dstack(np.meshgrid(range(GRID), range(GRID))) + 0.5) / GRID - 0.5


@dataclass(frozen=True)
class Lens:
    rays: np.ndarray
    """(32, 32, 3) unit vectors."""
    projection: np.ndarray
    """(32, 32, 2, 3): a small change of ray to a shift in fractions of the frame."""
    rim: np.ndarray | None
    """(32, 32) radius, 1 at the edge of the image circle, for a lens that leaves black corners."""


def random_lens(dice: Dice, mount: str, is_sport: bool) -> Lens:
    """Round pictures come from research glasses, which are seldom worn for sport."""
    circular = dice.chance(0.06 if mount != "head" else 0.08 if is_sport else 0.5)
    if circular:
        aspect, bend, field_deg = 1.0, dice.between(0.05, 0.4), dice.between(95, 150)
    else:
        aspect = dice.rng.choice([16 / 9, 4 / 3, 1, 3 / 4, 9 / 16], p=[0.6, 0.17, 0.05, 0.08, 0.1])
        is_narrow = dice.chance(0.7 if mount not in ("head", "chest") else 0.2 if is_sport else 0.4)
        field_deg = dice.between(45, 80) if is_narrow else dice.between(80, 130)
        bend = 1.0 if field_deg < 80 else dice.between(0.1, 0.9)
    # The radius in the picture is tan(bend * angle): 1 is a pinhole, and near 0 is an equidistant fisheye.
    extent = 2 * np.tan(bend * np.radians(field_deg) / 2) * np.array([aspect, 1]) / max(aspect, 1)

    def rays_at(points: np.ndarray) -> np.ndarray:
        plane = points * extent
        radius = np.linalg.norm(plane, axis=-1, keepdims=True)
        angle = np.arctan(radius) / bend
        return np.concatenate([plane / radius * np.sin(angle), np.cos(angle)], -1)

    rays = rays_at(_CENTRES)
    tangents = np.stack([(rays_at(_CENTRES + step) - rays) / 1e-5 for step in np.eye(2) * 1e-5], -2)
    projection = np.linalg.solve(tangents @ tangents.swapaxes(-1, -2), tangents)
    rim = np.linalg.norm(_CENTRES, axis=-1) / dice.between(0.47, 0.58) if circular else None
    return Lens(rays.astype(np.float32), projection.astype(np.float32), rim)
