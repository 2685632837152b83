import numpy as np
import pytest

from benchmarks.clips import labelled_clips, main_label, messages_of, recalls
from edge.messages import Segment
from tests.support import texture, write_video


def test_recall_on_real_clips(shared):
    expected = labelled_clips(shared / "clips")
    by_label = recalls(expected, {clip: main_label(clip) for clip in expected})
    assert by_label["mean"] >= 90 and min(by_label.values()) >= 80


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
    segments = [message for message in messages_of(video) if isinstance(message, Segment)]
    assert [(segment.label, segment.reason) for segment in segments] == [("unknown", reason)]
