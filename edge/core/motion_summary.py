"""Sums up a block of flow in medians, quantiles and rhythms, which depend little on how the tracker errs."""

import cv2
import numpy as np

from edge.core.travel import Travel, find_travel
from edge.core.turning import REGIONS, Separation, separate

FIGURES = 339
MAPS = 5
"""The first figures are this many 4x4 maps of the picture. The rest are the same in a mirror image."""
MIRROR_SIGNS = (-1, 1, 1, 1, 1)
"""What each map is multiplied by when left and right are swapped."""

_BAND_STARTS = [1, 2, 3, 5, 6, 8, 10, 13, 17, 23]
"""In cycles to a block of 4 s. Walking is at 5 to 9, and running at 10 to 13."""
_STEP_CYCLES = slice(5, 14)
_STEPPING_PAIRS = ([1, 1, 4, 4, 1], [4, 5, 5, 3, 7])
"""Places in `_signals` of those that rise and fall together with each step."""
_CADENCE_SIGNALS, _CADENCE_CYCLES = [1, 7], slice(4, 15)
"""Pitch and bounce are given cycle by cycle, since a brisk walk and a slow run are one cycle apart."""
_WOBBLE_PX = 10
"""Brings shares of the speed to about the size of the signals that are in pixels."""
_REPEAT_TICKS = (slice(4, 7), slice(7, 12), slice(12, 22))
_SLOW_TICKS = 3.0
_OUTLYING_REGIONS = 3
"""This many may be black, or filled by a hand."""


def summarise(vectors: np.ndarray) -> np.ndarray:
    """(ticks, 2, 32, 32) flow as `FIGURES` numbers in -1..1."""
    parts, travel = separate(vectors), find_travel(vectors)
    ticks = len(vectors)
    steady = np.sort(parts.own, 0)[ticks // 4 : -ticks // 4].mean(0)
    signals = _signals(parts, steady, travel)
    maps = [
        _squeezed(steady, 0.05),
        _squeezed(_median(np.linalg.norm(parts.total, axis=1)), 0.01),
        _squeezed(_median(np.linalg.norm(parts.own - steady, axis=1)), 0.02),
        _following(parts),
    ]
    sizes = [
        _squeezed(_quantiles(np.abs(parts.turning), 0.1, 0.5, 0.9), 0.005),
        _squeezed(np.abs(_median(parts.turning)), 0.02),
        _squeezed(_quantiles(signals[:, [1, 3, 4, 5]], 0.1, 0.5, 0.9), 0.05),
        _squeezed(_quantiles(np.abs(np.diff(signals, axis=0)), 0.3, 0.7), 0.005),
    ]
    figures = [*maps, *sizes, *_stillness(parts.total), *_progress(travel), *_rhythms(signals)]
    return np.concatenate([figure.ravel() for figure in figures]).astype(np.float32).clip(-1, 1)


def _signals(parts: Separation, steady: np.ndarray, travel: Travel) -> np.ndarray:
    """(ticks, 10): yaw, pitch, roll, expansion, pace, how the near ground moves down and across, and the three wobbles.

    All but the first three outlast a stabiliser, which takes out turning but not the bounce of the lens.
    """
    pace = np.tensordot(parts.own, steady, 3) / (4 * np.linalg.norm(steady) + 0.004)
    across, down = (parts.own[:, :, 3] - parts.own[:, :, 1]).mean(-1).T
    return np.column_stack([parts.turning, parts.expansion, pace, down, across, _WOBBLE_PX * travel.wobble])


def _following(parts: Separation) -> np.ndarray:
    """How fully each region follows the camera's jolts. Handlebars, a dashboard and a horse's head hardly do."""
    jolts, answers = np.diff(parts.turning[:, :2], axis=0), np.diff(parts.total, axis=0)
    sizes = np.square(jolts).sum(1)
    weighted = jolts / (1 + sizes / (_median(sizes) + 1e-4))[:, None]
    gains = np.tensordot(weighted, answers, 2) / ((weighted * jolts).sum() + 0.01)
    return np.asarray(gains.clip(0, 1.5) / 1.5)


def _stillness(total: np.ndarray) -> list[np.ndarray]:
    """The stillest wearer moves the whole picture one way, which things that pass a fixed camera do not."""
    regions = np.sort(total.reshape(len(total), 2, -1))
    least, most = regions[..., _OUTLYING_REGIONS], regions[..., -1 - _OUTLYING_REGIONS]
    agreed = (least.clip(0) - most.clip(None, 0)).sum(1)
    slowest = np.sort(np.linalg.norm(total, axis=1).reshape(len(total), -1))[:, 2]
    return [
        _squeezed(_quantiles(agreed, 0.1, 0.4, 0.7, 0.9), 0.003),
        _squeezed(_quantiles(slowest, 0.1, 0.5, 0.9), 0.003),
    ]


def _progress(travel: Travel) -> list[np.ndarray]:
    right, down, ahead = travel.heading
    footing = travel.footing if len(travel.footing) > 4 else np.zeros(1)
    return [
        np.array([abs(right), down, ahead, 2 * travel.misfit, len(travel.footing) / travel.nearness.size]),
        _squeezed(_quantiles(footing / 4, 0.25, 0.5, 0.8), 0.5),
        _squeezed(_quantiles(travel.nearness.ravel(), 0.1, 0.3, 0.5, 0.7, 0.9), 0.1),
        _squeezed(_median(travel.nearness.reshape(REGIONS, -1).T), 0.1),
        _squeezed(_quantiles(_WOBBLE_PX * travel.doubt, 0.2, 0.5, 0.8), 0.02),
    ]


def _rhythms(signals: np.ndarray) -> list[np.ndarray]:
    """Each signal's size, its share in each band and in its strongest beat, and which signals keep step."""
    centred = signals - _median(signals)
    limit = 2.5 * _median(np.abs(centred)) + 0.001
    tamed = limit * np.tanh(centred / limit)  # or one glance would outweigh every step
    window = np.sqrt(np.hanning(len(signals) + 2)[1:-1, None])
    spectrum = np.fft.rfft((tamed - tamed.mean(0)) * window, axis=0) * 2 / len(signals)
    power = np.square(np.abs(spectrum))
    whole = power[1:].sum(0) + 1e-8
    first, second = (spectrum[_STEP_CYCLES, places] for places in _STEPPING_PAIRS)
    in_step = np.abs((first * second.conj()).sum(0))
    return [
        _squeezed(np.sqrt(whole), 0.005),
        np.sqrt(np.add.reduceat(power, _BAND_STARTS) / whole),
        np.sqrt(power[_STEP_CYCLES].max(0) / whole),
        np.sqrt(power[_CADENCE_CYCLES] / whole)[:, _CADENCE_SIGNALS],
        _squeezed(np.abs(spectrum[_CADENCE_CYCLES, _CADENCE_SIGNALS[1]]), 0.05),
        in_step / (np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0) + 1e-6),
        _repetition(tamed),
    ]


def _repetition(signals: np.ndarray) -> np.ndarray:
    """How like itself each signal is after a running step, a walking step and a stride. Rough ground never repeats."""
    quick = signals - cv2.GaussianBlur(signals, (1, 0), 0, sigmaY=_SLOW_TICKS, borderType=cv2.BORDER_REFLECT)
    likeness = np.fft.irfft(np.square(np.abs(np.fft.rfft(quick, 2 * len(quick), axis=0))), axis=0)
    return np.array([likeness[lags].max(0) for lags in _REPEAT_TICKS]) / (likeness[0] + 1e-6)


def _quantiles(series: np.ndarray, *shares: float) -> np.ndarray:
    """Over time. NumPy's own function takes four times as long on so few values."""
    return np.sort(series, 0)[[round(share * (len(series) - 1)) for share in shares]]


def _median(series: np.ndarray) -> np.ndarray:
    return np.asarray(_quantiles(series, 0.5)[0])


def _squeezed(pixels: np.ndarray, knee_px: float) -> np.ndarray:
    """Linear below the knee and logarithmic above it, reaching 1 at 40 pixels."""
    return np.asarray(np.arcsinh(pixels / knee_px) / float(np.arcsinh(40 / knee_px)))
