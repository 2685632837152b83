import numpy as np
import pytest

from harness.clips import labelled_clips, right_shares, segments_of
from tests.support import texture, write_video


def test_real_clips_are_mostly_under_the_right_label(shared):
    expected = labelled_clips(shared / "clips")
    shares = right_shares(expected, {clip: segments_of(clip) for clip in expected})
    assert min(shares[label] for label in ("static", "stationary", "walking", "driving")) >= 80


@pytest.mark.parametrize(
    ("clip", "label", "reason"),
    [
        ("more-clips/dev/biking/mtb_chest_singletrack.mp4", "biking", None),
        ("clips/biking/london_bus_lane.mp4", "biking", None),
        ("more-clips/dev/walking/sekai2_boracay_night.mp4", "walking", None),
        ("more-clips/dev/boat/vggt_river_tubing.mp4", "unknown", "unfamiliar"),
        ("clips/sitting/egolife_a5_phone.mp4", "stationary", None),
        ("more-clips/dev/horseback/vggsound_racetrack.mp4", "unknown", "unfamiliar"),
    ],
)
def test_a_ride_is_no_walk_a_still_wearer_is_worn_and_a_horse_is_unknown(shared, clip, label, reason):
    assert [(segment.label, segment.reason) for segment in segments_of(shared / clip)] == [(label, reason)]


def test_sitting_walking_and_stopping_at_a_table_are_three_segments(shared):
    segments = segments_of(shared / "clips/mixed/egolife_a5_sit_walk_stairs.mp4")
    assert [segment.label for segment in segments] == ["stationary", "walking", "stationary"]
    assert [segment.end_s for segment in segments[:2]] == pytest.approx([38, 61], abs=4)


def noise(level, sigma):
    rng = np.random.default_rng(0)
    return [rng.normal(level, sigma, (288, 512)).clip(0, 255).astype(np.uint8) for _ in range(75)]


@pytest.mark.parametrize(
    ("pictures", "reason"),
    [
        (lambda: noise(0, 0), "dark"),
        (lambda: noise(12, 4), "dark"),
        (lambda: noise(np.linspace(60, 140, 512), 2), "dark"),
        (lambda: [texture(512, 288)] * 75, "frozen"),
    ],
    ids=["black", "dark with sensor noise", "covered lens", "frozen"],
)
def test_nothing_to_see_is_unknown_not_a_guess(tmp_path, pictures, reason):
    video = write_video(tmp_path / "v.nut", pictures(), codec="ffv1")
    segments = segments_of(video)
    assert [(segment.label, segment.reason) for segment in segments] == [("unknown", reason)]
