"""Draws what a camera would show, at the size of the tracker's coarse levels."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.flow_field import GRID, PICTURE_WH
from training.simulator.lens import Lens
from training.simulator.signals import Dice

HALVINGS = 2
SHRINK = 2**HALVINGS
_SIZE_WH = (PICTURE_WH[0] // SHRINK, PICTURE_WH[1] // SHRINK)
_PIXELS = np.dstack(np.meshgrid(*map(np.arange, _SIZE_WH))).astype(np.float32)
_FROM_CENTRE = np.square(2 * _PIXELS / np.array(_SIZE_WH, np.float32) - 1).sum(2)
_SHEET_SIDE = 1024


@dataclass(frozen=True)
class Exposure:
    """What stays the same through a block. Shades are in grey levels."""

    brightness: float
    shades: np.ndarray
    """For each surface."""
    contrast: float
    passed: np.ndarray
    """A uint8 picture of how much light the lens lets through, which stays in place while the scene moves."""

    @property
    def lit_cells(self) -> np.ndarray:
        """(32, 32): the share of each cell that is not black in every frame."""
        return cv2.resize((self.passed > 0).astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)

    def through_lens(self, picture: np.ndarray, gain: float = 1.0) -> np.ndarray:
        return cv2.multiply(picture, self.passed, scale=gain / 255)


def random_exposure(dice: Dice, lens: Lens, surfaces: int, is_indoors: bool) -> Exposure:
    brightness = dice.between(25, 120) if is_indoors else dice.between(35, 140)
    shades = dice.rng.normal(0, dice.between(0.05, 0.35) * brightness, surfaces).astype(np.float32)
    # Against bare walls, the lens's own shading can outweigh the scene.
    haze = dice.between(0.25, 0.7) if dice.chance(0.5 if is_indoors else 0.1) else 1
    return Exposure(brightness, haze * shades, haze * brightness * dice.scale(0.12, 0.4), _light_passed(dice, lens))


def draw(dice: Dice, exposure: Exposure, texture: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """The scene before the lens, from each cell's texture and surface."""
    strength = texture.clip(0.02, 1.1).astype(np.float32)
    lighting = cv2.resize(dice.rng.normal(0, 0.2, (3, 4)).astype(np.float32), (GRID, GRID), None, 0, 0, cv2.INTER_CUBIC)
    picture = _enlarged(exposure.shades[surface] + exposure.brightness * (1 + lighting))
    picture += _enlarged(exposure.contrast * strength**2) * _cut(dice, _furniture())
    picture += _enlarged(exposure.contrast * strength**4) * _cut(dice, _clutter())
    return cv2.convertScaleAbs(picture)


def moved(picture: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """`shift` is (32, 32, 2), in this picture's pixels."""
    return cv2.remap(picture, _PIXELS - _enlarged(shift), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _light_passed(dice: Dice, lens: Lens) -> np.ndarray:
    if lens.rim is not None:
        rim = _enlarged(lens.rim.astype(np.float32))
        passed = ((1 - rim) / 0.03).clip(0, 1) * (1 - dice.between(0.1, 0.6) * rim**2)
    else:
        passed = 1 - dice.between(0, 0.25) * _FROM_CENTRE
        if dice.chance(0.15):  # black bars, a caption, the brim of a cap
            rows, columns = (np.array(passed.shape) * dice.between(0.03, 0.16)).astype(int)
            edges = [np.s_[:rows], np.s_[-rows:], np.s_[:, :columns], np.s_[:, -columns:]]
            for edge in dice.rng.choice(4, dice.rng.integers(1, 3), replace=False):
                passed[edges[edge]] = 0
    return cv2.convertScaleAbs(passed, alpha=255)


def _enlarged(cells: np.ndarray) -> np.ndarray:
    return cv2.resize(cells, _SIZE_WH)


def _cut(dice: Dice, sheet: np.ndarray) -> np.ndarray:
    left, top = dice.rng.integers(_SHEET_SIDE - np.array(_SIZE_WH))
    return sheet[top : top + _SIZE_WH[1], left : left + _SIZE_WH[0]]


@functools.cache
def _furniture() -> np.ndarray:
    """A few long edges, along which motion cannot be seen."""
    return _rectangles(Dice(0), count=2500, smallest_px=14, longest=6)


@functools.cache
def _clutter() -> np.ndarray:
    dice = Dice(1)
    grain = cv2.GaussianBlur(dice.rng.standard_normal((_SHEET_SIDE, _SHEET_SIDE), np.float32), (0, 0), 1.2)
    return _rectangles(dice, count=25_000, smallest_px=3, longest=4) + 0.5 * grain


def _rectangles(dice: Dice, count: int, smallest_px: float, longest: float) -> np.ndarray:
    """Of every size, lying on each other, which has the edges and the spectrum of a photograph."""
    sheet = np.zeros((_SHEET_SIDE, _SHEET_SIDE), np.float32)
    for _ in range(count):
        side = smallest_px / dice.between((smallest_px / 60) ** 2, 1) ** 0.5
        angle = dice.rng.normal(0, 8) if dice.chance(0.6) else dice.between(0, 180)
        size = side * dice.scale(0.5, longest), side * dice.scale(0.5, longest)
        corners = cv2.boxPoints((dice.rng.uniform(0, _SHEET_SIDE, 2).tolist(), size, angle))
        cv2.fillConvexPoly(sheet, corners.astype(np.int32), dice.rng.standard_normal())
    return cv2.GaussianBlur(sheet, (0, 0), 0.8)
