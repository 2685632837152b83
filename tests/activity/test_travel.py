import numpy as np
import pytest

from edge.core.travel import find_travel

FOCAL_PX = 420  # not the lens that is assumed
X, Y = np.meshgrid(*[((np.arange(32) + 0.5) / 32 - 0.5) * side / FOCAL_PX for side in (512, 288)])
TIMES_S = np.arange(60) / 15
STEPS = np.sin(2 * np.pi * 1.8 * TIMES_S)
DROPPED_FRAMES = np.tile([0.8, 1.2, 0.8, 1.2, 1.0], 12)


def street(speed, sinking=0 * TIMES_S, pitching=0 * TIMES_S, tilt_deg=0):
    """The flow of a camera 1.5 m above a street 8 m wide. Speeds are in m/s, and turning in rad/s."""
    tilt = np.radians(tilt_deg)
    down, ahead = np.array([0, np.cos(tilt), np.sin(tilt)]), np.array([0, -np.sin(tilt), np.cos(tilt)])
    inverse_depth = np.maximum((Y * down[1] + down[2]) / 1.5, np.abs(X) / 4).clip(1 / 50)
    vx, vy, vz = (speed * ahead + sinking[:, None] * down).T[..., None, None]
    turn = pitching[:, None, None]
    across, downwards = (X * vz - vx) * inverse_depth + turn * X * Y, (Y * vz - vy) * inverse_depth + turn * (1 + Y * Y)
    pixels = np.stack([across, downwards], 1) * FOCAL_PX / 15
    pixels += np.random.default_rng(0).normal(0, 0.05, pixels.shape)
    return np.float32(pixels / np.array([512, 288])[:, None, None])


@pytest.mark.parametrize("tilt_deg", [0, 35])
@pytest.mark.parametrize("speed", [1.3, -1.3])
def test_the_heading_is_found_forwards_backwards_and_looking_down(speed, tilt_deg):
    tilt = np.radians(tilt_deg)
    travel = find_travel(street(speed, tilt_deg=tilt_deg))
    assert travel.heading @ [0, -np.sin(tilt), np.cos(tilt)] * np.sign(speed) > np.cos(np.radians(10))
    assert travel.misfit < 0.1 and travel.nearness.min() > -0.5


@pytest.mark.parametrize("stretch", [np.ones(60), DROPPED_FRAMES], ids=["even frames", "dropped frames"])
def test_a_bounce_of_a_centimetre_is_a_tenth_of_a_walks_speed(stretch):
    bounce = find_travel(street(1.3, 0.13 * STEPS) * np.float32(stretch)[:, None, None, None]).wobble[:, 0]
    assert np.corrcoef(bounce, STEPS)[0, 1] > 0.95 and bounce.std() == pytest.approx(0.1 * STEPS.std(), rel=0.3)


@pytest.mark.parametrize(
    "flow",
    [street(5, pitching=0.15 * STEPS), street(5) * np.float32(DROPPED_FRAMES)[:, None, None, None]],
    ids=["nodding", "dropped frames"],
)
def test_a_ride_has_no_bounce(flow):
    assert find_travel(flow).wobble[:, 0].std() < 0.005


def test_the_ground_gives_the_speed():
    walk, ride = (np.median(find_travel(street(speed)).footing) for speed in (1.3, 5.2))
    assert ride / walk == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("size", [0, 1e-6, 0.1, 30])
def test_flow_that_is_no_travel_gives_numbers(size):
    for shape in ((60, 2, 32, 32), (60, 2, 1, 1), (1, 2, 1, 1)):
        flow = np.random.default_rng(0).normal(0, size, shape) * np.ones((60, 2, 32, 32))
        assert all(np.isfinite(part).all() for part in vars(find_travel(np.float32(flow))).values())
