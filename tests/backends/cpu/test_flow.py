import cv2
import numpy as np
import pytest

from benchmarks import flow as benchmark
from edge.backends.cpu.flow import GridFlow
from edge.backends.cpu.pixels import flow_picture
from edge.backends.resizing import resize_steps
from edge.capture.timing import FrameSteps
from edge.capture.video import VideoFile
from tests.support import texture, write_video

SCENE = texture(900, 500)


def view(x, y):
    """The scene, moved right and down by this much."""
    return cv2.warpAffine(SCENE, np.array([[1, 0, x - 200], [0, 1, y - 100]], float), (512, 288))


def between(before, after, interval_s=1 / 15):
    flow = GridFlow()
    flow(before, None)
    return flow(after, interval_s)


@pytest.mark.parametrize("shift", [(0, 0), (0.3, -0.2), (5, 3), (-21.5, 12.25)])
def test_a_known_shift_is_found_in_fractions_of_the_frame(shift):
    field = between(view(0, 0), view(*shift))
    inner = field.vectors[:, 3:-3, 3:-3] * np.array([512, 288])[:, None, None]
    assert np.percentile(np.abs(inner - np.array(shift)[:, None, None]), 99) < 0.15
    assert field.valid[3:-3, 3:-3].mean() > 0.98
    assert field.frozen == (shift == (0, 0))


def test_a_change_of_exposure_is_not_motion():
    assert np.abs(between(view(0, 0), cv2.add(view(0, 0), 15)).vectors * 512).mean() < 0.05


def test_cells_with_no_texture_fail_and_others_do_not():
    before, after = view(0, 0), view(1, 0)
    before[:, :256] = after[:, :256] = 90
    valid = between(before, after).valid
    assert not valid[:, :15].any() and valid[:, 17:].mean() > 0.95


@pytest.mark.parametrize("fps", [10, 24, 25, 60])
def test_steady_motion_has_no_beat_at_any_frame_rate(tmp_path, fps):
    video = write_video(tmp_path / "v.mp4", (view(45 * number / fps, 0) for number in range(fps)), fps)
    steps, flow = FrameSteps(), GridFlow()
    fields = [flow(flow_picture(frame), steps.next(frame.t_s).interval_s) for frame in VideoFile(video).frames()]
    assert [np.median(field.vectors[0]) * 512 for field in fields[1:]] == pytest.approx(
        [3] * (len(fields) - 1), abs=0.1
    )


def test_fewer_cells_are_wrong_than_with_opencv(shared):
    pairs = list(benchmark.moved_pairs(shared / "coco/train", seed=7))
    ours, opencv = (
        np.mean([np.linalg.norm(method(before, after) - truth, axis=1) > 1 for before, after, truth in pairs])
        for method in (benchmark.ours, benchmark.opencv)
    )
    assert ours < opencv


@pytest.mark.parametrize("source", [(3840, 2160), (1281, 721), (360, 360), (1080, 1920), (1, 5000)])
def test_resizing_never_skips_a_pixel(source):
    sizes = np.array([source, *resize_steps(source, (512, 288))])
    assert tuple(sizes[-1]) == (512, 288) and (sizes[:-1] <= 2 * sizes[1:]).all()
