"""Finds from a block of flow which way the camera travels, how fast, and how it bounces on the way.

A stabiliser takes out turning, and with it most signs of walking. It cannot take out the rise and fall of the lens,
which moves near things against far ones. As a share of the speed of travel, that bounce depends neither on how far away
things are nor on uneven frames, and it is several times as large on foot as on wheels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.flow_field import GRID, PICTURE_WH, in_pixels

_SIDE = GRID // 2
_FOCAL_PX = 350
"""The lens is not known. This is a field of about 70 degrees."""
_CENTRES = (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE - 0.5
_X, _Y = (axis.ravel() for axis in np.meshgrid(*(_CENTRES * side / _FOCAL_PX for side in PICTURE_WH)))
_ONE, _NONE = np.ones_like(_X), np.zeros_like(_X)
# Patterns of flow, each (2, cells).
_SHIFTS = np.array([[_ONE, _NONE], [_NONE, _ONE]])
_BENDS = np.array([[_X * _X, _X * _Y], [_X * _Y, _Y * _Y]])
_ROLL = np.array([[-_Y, _X]])
_TURNS = np.concatenate([_SHIFTS + _BENDS, _ROLL])
_TURNS_OF_ANY_LENS = np.concatenate([_SHIFTS, _BENDS, _ROLL])
_MOVES = np.concatenate([-_SHIFTS, [[_X, _Y]]])
"""Travel to the right, downwards and forwards, if everything were equally near."""

_HEADING_RINGS = ((0, 1), (7, 6), (14, 10), (22, 14), (32, 16), (44, 16), (60, 16), (80, 16))
"""Degrees from straight ahead, and how many directions to try there. Backwards is the same with the sign changed."""
_ANGLES = [(np.radians(off), 2 * np.pi * k / n) for off, n in _HEADING_RINGS for k in range(n)]
_OFF, _AROUND = np.array(_ANGLES, np.float32).T
_HEADINGS = np.column_stack([np.sin(_OFF) * np.cos(_AROUND), np.sin(_OFF) * np.sin(_AROUND), np.cos(_OFF)])
_STREAMS = np.tensordot(_HEADINGS, _MOVES, 1)
_ACROSS = np.stack([_STREAMS[:, 1], -_STREAMS[:, 0]], 1) / (np.linalg.norm(_STREAMS, axis=1, keepdims=True) + 0.02)
_TURNS_ACROSS = np.einsum("hac,kac->hkc", _ACROSS, _TURNS)

_STEADY_TICKS = 3.0
_SAMPLED_TICKS = slice(2, None, 5)
"""Enough for a median of what has been smoothed."""


@dataclass(frozen=True)
class Travel:
    heading: np.ndarray
    """(3,): a unit vector to the right, downwards and forwards."""
    misfit: float
    """The share of the steady flow that no travel through still scenery explains."""
    nearness: np.ndarray
    """(16, 16): the speed over the distance of what each part of the picture shows, in pixels for each tick."""
    footing: np.ndarray
    """For each part below the heading, the speed over the camera's height, supposing that it shows the ground."""
    wobble: np.ndarray
    """(ticks, 3): quick changes of speed up and down, sideways and onwards, as shares of the speed."""
    doubt: np.ndarray
    """(ticks,): the standard error of the first of those."""


def find_travel(vectors: np.ndarray) -> Travel:
    rows = in_pixels(vectors[:, :, ::2] + vectors[:, :, 1::2])
    flow = (rows[..., ::2] + rows[..., 1::2]).reshape(len(vectors), 2, -1) / 4
    steady = _smoothed(flow)
    best, misfit = _best_heading(flow)
    stream = _STREAMS[best]
    # Whatever crosses the lines of travel is turning. What is left runs along them.
    turning, _, _ = _robust_fit(_TURNS_ACROSS[best], (steady * _ACROSS[best]).sum(1), rounds=3)
    along = ((steady - np.tensordot(turning, _TURNS, 1)) * stream).sum(1)
    nearness = along / (np.square(stream).sum(0) + 0.01)
    usual = np.median(nearness[_SAMPLED_TICKS], 0)
    sign = 1 if np.median(usual) >= 0 else -1
    is_ground = (stream[1] > 0.1) & (np.abs(stream[0]) < 2 * stream[1])
    return Travel(
        sign * _HEADINGS[best],
        misfit,
        sign * usual.reshape(_SIDE, _SIDE),
        sign * usual[is_ground] / stream[1, is_ground],
        *_wobble(flow - steady, steady, sign * nearness, _HEADINGS[best]),
    )


def _best_heading(flow: np.ndarray) -> tuple[int, float]:
    shared = np.median(flow, 2, keepdims=True)
    own = np.median(flow - shared, 0)
    size = np.median(np.linalg.norm(own, axis=0)) + 0.02
    _, left, _ = _robust_fit(_TURNS_ACROSS, (_ACROSS * (own + shared.mean(0))).sum(1), rounds=3)
    best = int(np.log1p(np.square(left / (0.1 * size))).mean(1).argmin())
    return best, float(np.median(np.abs(left[best])) / size)


def _wobble(
    quick: np.ndarray, steady: np.ndarray, nearness: np.ndarray, heading: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # Travel is about level and the camera about upright, so a camera that looks down bounces along its own axis.
    right, down, ahead = heading
    downwards = np.array([0, np.hypot(right, ahead), -down], np.float32)
    ways = np.tensordot([downwards, np.cross(downwards, heading)], _MOVES, 1)
    patterns = np.empty((len(quick), 3 + len(_TURNS_OF_ANY_LENS), *steady.shape[1:]), np.float32)
    patterns[:, :2] = nearness[:, None, None] * ways
    patterns[:, 2] = steady
    patterns[:, 3:] = _TURNS_OF_ANY_LENS
    patterns, quick = patterns.reshape(*patterns.shape[:2], -1), quick.reshape(len(quick), -1)
    # Cells that fail now and then, or that show a passer-by, count for less in the ticks around as well.
    unrest = _smoothed(np.square(_robust_fit(patterns, quick, rounds=2)[1]))
    trust = 1 / np.sqrt(unrest + np.median(unrest[_SAMPLED_TICKS]) + 1e-6)
    amounts, left, normal = _robust_fit(patterns * trust[:, None], quick * trust, rounds=2)
    return amounts[:, :3], np.abs(left).mean(1) * np.sqrt(np.abs(np.linalg.inv(normal)[:, 0, 0]))


def _robust_fit(patterns: np.ndarray, values: np.ndarray, rounds: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fits (..., k, cells) patterns to each row of values. Gives the amounts, what is left and the normal matrices."""
    weights = np.ones_like(values)
    for _ in range(rounds):
        weighted = patterns * weights[:, None]
        normal = weighted @ patterns.swapaxes(-1, -2)
        # Without travel, some patterns are empty or the same as others.
        normal += np.eye(normal.shape[-1], dtype=np.float32) * (1e-2 + 1e-5 * normal)
        amounts = np.linalg.solve(normal, weighted @ values[..., None]).swapaxes(1, 2)
        left = values - (amounts @ patterns)[:, 0]
        weights = 1 / (1 + np.square(left / (np.abs(left).mean(1, keepdims=True) + 1e-4)))
    return amounts[:, 0], left, normal


def _smoothed(series: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(series.reshape(len(series), -1), (1, 0), 0, sigmaY=_STEADY_TICKS).reshape(series.shape)
