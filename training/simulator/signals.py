"""Random numbers and signals that the rest of the simulator is made of."""

import cv2
import numpy as np

from edge.core.blocks import BLOCK_TICKS
from edge.core.flow_field import GRID
from edge.core.frame import FPS

SAMPLES_PER_TICK = 4
RATE_HZ = FPS * SAMPLES_PER_TICK
SAMPLES = (BLOCK_TICKS + 5) * SAMPLES_PER_TICK
"""A little more than a block, since frames do not fall exactly on ticks."""
TIMES_S = np.arange(SAMPLES) / RATE_HZ


class Dice:
    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def between(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm, for sizes that span orders of magnitude."""
        return low * (high / low) ** self.rng.random()

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def band(self, low_hz: float, high_hz: float, columns: int = 3) -> np.ndarray:
        """(samples, columns) noise of about unit size between two frequencies, falling off as 1/f."""
        hertz = np.fft.rfftfreq(2 * SAMPLES, 1 / RATE_HZ)[1:, None]
        gain = 1 / np.sqrt(hertz * (1 + (low_hz / hertz) ** 4) * (1 + (hertz / high_hz) ** 6))
        spectrum = self.rng.standard_normal((len(hertz), 2 * columns)).view(complex) * gain / np.linalg.norm(gain)
        return np.fft.irfft(np.vstack([np.zeros(columns), spectrum]), axis=0)[:SAMPLES] * SAMPLES

    def bursts(self, per_s: float, size: float, duration_s: float) -> np.ndarray:
        """(samples, 3) velocity of separate smooth movements, each covering about `size`."""
        velocity = np.zeros((SAMPLES, 3))
        span_s = TIMES_S[-1] + 1
        for _ in range(self.rng.poisson(per_s * span_s)):
            growth = self.rng.lognormal(0, 0.6)
            length_s = duration_s * growth**0.4 * self.between(0.6, 1.6)
            progress = ((TIMES_S - self.between(-1, span_s - 1)) / length_s).clip(0, 1)
            speed = 30 * progress**2 * (1 - progress) ** 2 / length_s  # the minimum-jerk profile
            velocity += speed[:, None] * self.rng.standard_normal(3) * size * growth
        return velocity

    def patches(self, across: int, changes: int, layers: int = 1) -> np.ndarray:
        """(ticks, layers, 32, 32) smooth noise with `across` bumps in a row that renews `changes` times."""
        keys = self.rng.standard_normal((across, across, (changes + 1) * layers), np.float32)
        matrix = cv2.resize(np.eye(across, dtype=np.float32), (across, GRID), interpolation=cv2.INTER_CUBIC)
        fields = matrix @ keys.transpose(2, 0, 1) @ matrix.T
        blend = cv2.resize(np.eye(changes + 1, dtype=np.float32), (changes + 1, BLOCK_TICKS))
        blend /= np.linalg.norm(blend, axis=1, keepdims=True)
        return (blend @ fields.reshape(changes + 1, -1)).reshape(BLOCK_TICKS, layers, GRID, GRID)
