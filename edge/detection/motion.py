"""Moves boxes along the flow field."""

import numba
import numpy as np

from edge.backends.flow_field import GRID


@numba.njit(cache=True, nogil=True)
def carry(xyxy: np.ndarray, shift: np.ndarray, width: int, height: int) -> np.ndarray:
    """Each box moved by the median of the cells inside it. `shift` is (2, 32, 32), in fractions of the frame."""
    moved = xyxy.copy()
    for box in moved:
        left, right = _cells(box[0] / width, box[2] / width)
        top, bottom = _cells(box[1] / height, box[3] / height)
        box[0::2] += np.median(shift[0, top:bottom, left:right]) * width
        box[1::2] += np.median(shift[1, top:bottom, left:right]) * height
    return moved


@numba.njit(cache=True, nogil=True)
def _cells(start: float, end: float) -> tuple[int, int]:
    """The cells under the middle of a box, where its own motion is; the edges are often background."""
    margin = 0.15 * (end - start)
    first = min(max(int((start + margin) * GRID), 0), GRID - 1)
    return first, min(max(int((end - margin) * GRID), first), GRID - 1) + 1
