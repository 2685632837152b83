"""What the tracker makes of a simulated view.

Its coarse levels really run, since how they fail is too particular to model: a dark rim holds a dim scene back, a fast
turn is lost, and a bare wall takes the motion of the nearest edge. The fine levels, which cost most, are modelled.
"""

import functools
from collections.abc import Callable

import cv2
import numpy as np

from edge.activity.filling import fill_failed
from edge.backends.cpu.flow import build_pyramid, grid_shift
from edge.core.blocks import BLOCK_TICKS
from edge.core.flow_field import GRID, LEVELS, in_pixels
from training.simulator import pictures
from training.simulator.appearance import apparent_shift, length
from training.simulator.frames import Frames
from training.simulator.lens import Lens
from training.simulator.scenery import Scenery
from training.simulator.signals import Dice
from training.simulator.true_flow import GROUND, View

_PICTURES = 10
"""In a block. Each is moved by the flow of several ticks in turn, which is far cheaper than drawing every frame."""
_COARSE_LEVELS = LEVELS - pictures.HALVINGS
_NOISE_TICKS = 4096


def as_tracked(dice: Dice, lens: Lens, frames: Frames, view: View, scenery: Scenery) -> np.ndarray:
    """(60, 2, 32, 32) flow as the activity network would get it."""
    to_pixels = in_pixels(frames.ticks_apart.astype(np.float32)[:, None, None, None])
    shift = apparent_shift(dice, view.flow * to_pixels, view.surface == GROUND, scenery.ground)
    light = dice.between(0.4, 0.7) if dice.chance(0.25) else dice.between(0.7, 1.25)
    texture = view.texture * light + dice.patches(8, 4)[:, 0] * dice.between(0.05, 0.3)
    exposure = pictures.random_exposure(dice, lens, view.surface.max() + 2, scenery.is_indoors)
    measured, repeats = frames.distinct()
    rough = _coarse_levels(dice, exposure, shift[measured], texture[measured], view.surface[measured])[repeats]
    lit = exposure.lit_cells
    # The edge of what is black never moves, and the cells on it follow that edge.
    tracked, valid = _fine_levels(dice, shift * (lit == 1), rough, np.where(lit == 1, texture, lit > 0))
    return fill_failed((tracked / to_pixels).astype(np.float32)[measured[repeats]], valid[measured[repeats]])


def _coarse_levels(
    dice: Dice, exposure: pictures.Exposure, shift: np.ndarray, texture: np.ndarray, surface: np.ndarray
) -> np.ndarray:
    # The exposure follows what comes into view.
    gains = 1 + dice.rng.normal(0, dice.scale(0.0005, 0.008), len(shift)) * np.abs(shift).mean((1, 2, 3)).clip(0, 15)
    small_shift = np.ascontiguousarray(shift.transpose(0, 2, 3, 1) / pictures.SHRINK, np.float32)
    estimate = np.empty_like(small_shift)
    for ticks in np.array_split(np.arange(len(shift)), _PICTURES):
        middle = ticks[len(ticks) // 2]
        picture = pictures.draw(dice, exposure, texture[middle], surface[middle])
        before = build_pyramid(exposure.through_lens(picture), _COARSE_LEVELS)
        for tick in ticks:
            after = exposure.through_lens(pictures.moved(picture, small_shift[tick]), gains[tick])
            found, _ = grid_shift(before, build_pyramid(after, _COARSE_LEVELS))
            estimate[tick] = cv2.resize(cv2.merge(list(found)), (GRID, GRID))
    return pictures.SHRINK * estimate.transpose(0, 3, 1, 2)


def _fine_levels(
    dice: Dice, shift: np.ndarray, rough: np.ndarray, texture: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A cell finds its shift if it has texture, is not blurred, and starts near enough. If not, it stays rough."""
    speed = length(shift)
    clarity = texture.clip(0, 0.9) - speed / dice.scale(40, 200) - length(shift - rough) / dice.scale(4, 12)
    chance = 0.15 * _noise(dice, _normal)[:1, 0] + 0.1 * _noise(dice, _normal)[:, 0]
    valid = clarity + chance > dice.between(0.15, 0.45)
    floor_px = dice.scale(0.0003, 0.05) * np.exp(dice.rng.normal(0, dice.between(0, 1), (BLOCK_TICKS, 1, 1)))
    speed = np.where(valid, speed, length(rough)).clip(0, 20)
    spread = dice.scale(0.15, 1) * (np.sqrt(speed) * dice.scale(0.02, 0.15) + speed * dice.scale(0.005, 0.06))
    spread = (spread + floor_px.astype(np.float32)) * (1.5 - texture).clip(0.4, 1.4) * (texture > 0)
    spread *= np.where(valid, 1, dice.between(0, 1)).astype(np.float32)
    return np.where(valid[:, None], shift, rough) + _noise(dice, _heavy_tailed) * spread[:, None], valid


def _noise(dice: Dice, pool: Callable[[], np.ndarray]) -> np.ndarray:
    """A block's worth from a fixed pool, since drawing it afresh would cost more than all the rest."""
    return pool()[dice.rng.integers(_NOISE_TICKS, size=BLOCK_TICKS)]


@functools.cache
def _normal() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((_NOISE_TICKS, 1, GRID, GRID), np.float32)


@functools.cache
def _heavy_tailed() -> np.ndarray:
    return np.random.default_rng(1).standard_t(3, (_NOISE_TICKS, 2, GRID, GRID)).astype(np.float32)
