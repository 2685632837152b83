"""Draws flat pictures that stand in a 3-D world, as a camera sees them. Axes are x right, y down, z forward."""

from collections.abc import Sequence

import cv2
import numpy as np

_NEAR_M = 0.2
_CORNERS = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]).T


class Texture:
    """Premultiplied RGBA, with smaller copies so that what is far away does not shimmer."""

    def __init__(self, rgba: np.ndarray) -> None:
        self._rgba = rgba
        self._copies: dict[tuple[int, ...], np.ndarray] = {}

    def about(self, size_wh: np.ndarray) -> np.ndarray:
        full_wh = np.array(self._rgba.shape[1::-1])
        halvings = np.log2(full_wh / np.maximum(size_wh, 16)).round().clip(0)
        key = tuple(int(side) for side in full_wh / 2**halvings)
        if key not in self._copies:
            self._copies[key] = cv2.resize(self._rgba, key, interpolation=cv2.INTER_AREA)
        return self._copies[key]


class Panel:
    def __init__(
        self, texture: Texture, corner: Sequence[float], across: Sequence[float], down: Sequence[float]
    ) -> None:
        """`corner` is the picture's top left, and `across` and `down` are its edges, in metres."""
        self.texture = texture
        self.plane = np.array([across, down, corner], float).T

    def draw(self, canvas: np.ndarray, projection: np.ndarray, eye: np.ndarray) -> None:
        """`projection` takes a direction from the eye to a pixel."""
        to_screen = projection @ (self.plane - np.outer(eye, [0, 0, 1]))
        corners = to_screen @ _CORNERS
        if corners[2].max() <= _NEAR_M:
            return
        outline = _in_front(corners.T)
        pixels = outline[:, :2] / outline[:, 2:]
        canvas_wh = canvas.shape[1::-1]
        left, top = (pixels.min(0) - 2).clip(0, canvas_wh).astype(int)
        right, bottom = (pixels.max(0) + 3).clip(0, canvas_wh).astype(int)
        if left == right or top == bottom:
            return
        flat = corners[:2] / corners[2].clip(_NEAR_M)
        picture = self.texture.about(np.linalg.norm(flat - np.roll(flat, -1, 1), axis=0).reshape(2, 2).max(0))
        height, width = picture.shape[:2]
        # Corners fall on the outer pixels' centres, so that neighbours overlap and leave no seam.
        to_region = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ to_screen / [width - 1, height - 1, 1]
        layer = cv2.warpPerspective(picture, to_region, (right - left, bottom - top))
        region = canvas[top:bottom, left:right]
        clearness = cv2.cvtColor(255 - cv2.extractChannel(layer, 3), cv2.COLOR_GRAY2RGBA)
        region[:] = cv2.add(cv2.multiply(region, clearness, scale=1 / 255), layer)


def _in_front(corners: np.ndarray) -> np.ndarray:
    """The outline of the part that is not behind the lens."""
    kept = []
    for start, end in zip(corners, np.roll(corners, -1, 0), strict=True):
        if start[2] > _NEAR_M:
            kept.append(start)
        if (start[2] > _NEAR_M) != (end[2] > _NEAR_M):
            kept.append(start + (end - start) * (_NEAR_M - start[2]) / (end[2] - start[2]))
    return np.array(kept)
