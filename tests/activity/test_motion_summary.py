import numpy as np

from edge.core.motion_summary import FIGURES, summarise
from edge.core.turning import separate

ACROSS, DOWN = np.meshgrid(*[np.linspace(-1, 1, 32, dtype=np.float32)] * 2)
TO_PIXELS = np.float32([512, 288])[:, None, None]
TICKS = np.arange(60, dtype=np.float32)[:, None, None, None]
TRAVEL = np.array([ACROSS, DOWN * 9 / 16])


def test_turning_through_a_wide_lens_is_taken_out_and_travel_is_left():
    turning = (8 * np.sin(TICKS / 4) + 3) * np.array([1 + 0.6 * ACROSS**2, 0.3 * ACROSS * DOWN])
    parts, straight = (separate((turn + 0.5 * TRAVEL) / TO_PIXELS) for turn in (turning, 0 * turning))
    assert np.abs(parts.own - straight.own).mean() < 0.1 < np.abs(parts.total - straight.total).mean() / 10
    assert np.allclose(parts.expansion, 0.5, atol=0.05)


def test_a_hundredth_of_a_pixel_outlasts_rounding_to_8_bits():
    still = np.zeros((60, 2, 32, 32), np.float32)
    heading_ahead, share_below_heading = 133, 135  # some heading is always chosen
    assert summarise(still).shape == (FIGURES,)
    assert np.flatnonzero(np.abs(summarise(still)) * 127 >= 0.5).tolist() == [heading_ahead, share_below_heading]
    assert np.abs(summarise(still + 0.01 / TO_PIXELS) - summarise(still))[:80].max() * 127 > 10


def test_steps_show_as_a_rhythm_and_a_rough_ride_of_the_same_size_does_not():
    rng, up_and_down = np.random.default_rng(0), np.float32([0, 3])[:, None, None]
    steps, bumps = np.sin(2 * np.pi * TICKS * 1.8 / 15), rng.normal(0, 0.7, TICKS.shape)
    walk, ride = (summarise(np.float32((2 * TRAVEL + beat * up_and_down) / TO_PIXELS)) for beat in (steps, bumps))
    pitch_after_a_walking_step = FIGURES - 19
    assert walk[pitch_after_a_walking_step] > 0.7 and ride[pitch_after_a_walking_step] < 0.3
