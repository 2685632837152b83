"""Takes the camera's turning out of a block of flow, and averages what is left over regions of the picture."""

from dataclasses import dataclass

import numpy as np

from edge.core.flow_field import GRID, in_pixels

REGIONS = 4
"""The picture is divided into this many rows and columns."""

_ACROSS, _DOWN = np.meshgrid(*[np.linspace(-1, 1, GRID, dtype=np.float32)] * 2)
_ROLL = np.array([-_DOWN * 9 / 16, _ACROSS])
_EXPANSION = np.array([_ACROSS, _DOWN * 9 / 16])
_SMALL_TURN_PX = 0.7
"""Less movement than this may be the bounce of a stabilised camera, which must not be taken for turning."""
_FAST_TURN_PX = 10
"""Past this the tracker starts to lose cells, so the tick says less about the lens."""


@dataclass(frozen=True)
class Separation:
    """In pixels of the flow picture for each tick."""

    turning: np.ndarray
    """(ticks, 3): the shift that the cells share, across and down, and the roll at the picture's side."""
    total: np.ndarray
    """(ticks, 2, 4, 4): each region's shift."""
    own: np.ndarray
    """(ticks, 2, 4, 4): the same without the turning. It comes from travel and from things that move."""

    @property
    def expansion(self) -> np.ndarray:
        """(ticks,): how fast the picture grows, at its side."""
        return _amount(self.own, _EXPANSION)


def separate(vectors: np.ndarray) -> Separation:
    """The lens is not known, so each cell's answer to turning is fitted from the block itself."""
    shift = in_pixels(vectors)
    shared = np.median(shift[..., 3:-3:2, 3:-3:2], axis=(-2, -1))
    total = _by_region(shift)
    roll = _amount(total - shared[..., None, None], _ROLL)
    rest = (shift - shared[..., None, None] - roll[:, None, None, None] * _ROLL).reshape(len(shift), -1)
    turning = np.column_stack([shared, roll])
    weights = 1 / (1 + np.square(turning).sum(1) / _FAST_TURN_PX**2)
    weights /= weights.sum()
    changes = turning - weights @ turning
    weighted = changes.T * weights
    answers = np.linalg.inv(weighted @ changes + _SMALL_TURN_PX**2 * np.eye(3, dtype=np.float32)) @ weighted @ rest
    return Separation(turning, total, _by_region((rest - turning @ answers).reshape(shift.shape)))


def _by_region(cells: np.ndarray) -> np.ndarray:
    """The mean of the middle half of each region's values."""
    side = GRID // REGIONS
    regions = cells.reshape(*cells.shape[:-2], REGIONS, side, REGIONS, side).swapaxes(-3, -2)
    middle = np.sort(regions.reshape(*regions.shape[:-2], -1))[..., side**2 // 4 : -(side**2) // 4]
    return np.asarray(middle.mean(-1))


def _amount(regions: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """How much of a pattern of flow each tick holds, by least squares."""
    flat = _by_region(pattern).ravel()
    return np.asarray(regions.reshape(len(regions), -1) @ flat / (flat @ flat))
