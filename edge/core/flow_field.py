"""What grid flow is, whichever processor computes it."""

from dataclasses import dataclass

import numpy as np

from edge.core.frame import FPS

GRID = 32
CELL_W, CELL_H = 16, 9
PICTURE_WH = (GRID * CELL_W, GRID * CELL_H)
"""Every frame is stretched to this size, so a cell is the same share of any source."""
_PIXELS = np.array(PICTURE_WH, np.float32)[:, None, None]

LEVELS = 5
"""Each level halves the picture and the grid, down to 2x2 cells."""
BORDER = 32
"""Pixels of repeated edge around each level: how far a cell may look outside the picture."""
MAX_STEPS = 8
CONVERGED_PX = 0.1
DAMPING = 10.0
"""Pulls a cell towards the coarser estimate, which then decides any direction that lacks texture."""
MIN_TEXTURE = 20.0
"""The least sum of squared gradients, in grey levels per pixel, that a cell can be tracked on."""
MAX_MISMATCH_PX = 1.0
"""A cell fails if what is left after alignment is more than a shift of this size would leave."""
NOISE_GREY = 2.0
PROGRESS = 0.7
"""A cell that fails still keeps its shift if that cut the mismatch to this share, so finer levels start closer."""
DETAIL_LEVEL = 2
"""Halvings after which sensor noise is gone, so that what remains is scenery."""


@dataclass(frozen=True)
class FlowField:
    """Motion from the previous frame to this one, and how this one looks."""

    vectors: np.ndarray
    """(2, 32, 32) float32: x then y, in fractions of the upright frame's width and height per tick."""
    valid: np.ndarray
    """(32, 32) bool. A cell that failed holds a rough estimate, usually that of the coarser level."""
    sharpness: float
    """The mean absolute Laplacian of the picture."""
    detail: float
    """The same at `DETAIL_LEVEL`. It is near zero in the dark and behind a covered lens."""
    frozen: bool
    """The picture is the previous one, bit for bit."""


def per_tick(shift_px: np.ndarray, interval_s: float) -> np.ndarray:
    """A (2, 32, 32) shift in the picture's pixels as `FlowField.vectors`."""
    # Dividing by the true interval removes the beat that thinning 24 or 25 fps would add.
    return shift_px * (1 / (_PIXELS * np.float32(interval_s * FPS)))


def in_pixels(vectors: np.ndarray) -> np.ndarray:
    """(..., 2, rows, columns) vectors in the picture's pixels for each tick."""
    return vectors * _PIXELS
