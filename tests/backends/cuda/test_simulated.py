"""The product on the real PyCUDA, over a simulated driver that runs the kernels' source on the host."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CLIPS = [
    "biking/london_bus_lane.mp4",
    "cooking/epic_onion.mp4",
    "driving/udacity_pr_night.mp4",
    "native/iphone_xr_hevc_rot90_short.mov",
    "native/rot180_walking.mp4",
    "sitting/egolife_a1_table.mp4",
    "skiing/followcam_piste.mp4",
    "stair_climbing/egolife_a1_down1.mp4",
]


def python(environment, *arguments):
    result = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0 and "PyCUDA" not in result.stderr, result.stdout + result.stderr
    return result.stdout


def measure(environment, *arguments):
    return json.loads(python(environment, HERE / "simulator/measure.py", *arguments))


@pytest.mark.parametrize("name", ["test_kernels.py", "test_backend.py"])
def test_the_gpu_tests_pass(simulated, name):
    report = python(simulated, "-m", "pytest", "-q", "--confcutdir", HERE, "-k", "not faster", HERE / name)
    assert " passed" in report and "skipped" not in report


def test_the_kernels_tests_need_no_package_but_numpy_opencv_and_numba(simulated):
    absent = ["av", "onnx", "openvino", "paho", "pydantic", "pycuda", "tensorrt", "torch", "typer"]
    arguments = ["--confcutdir", str(HERE), "--collect-only", "-m", "gpu", str(HERE)]
    script = f"import sys, pytest; sys.modules.update(dict.fromkeys({absent})); sys.exit(pytest.main({arguments}))"
    assert "test_flow_is_the_cpus" in python(simulated, "-c", script)


def test_real_clips_give_the_cpus_flow_and_input(simulated, shared):
    results = measure(simulated, "clips", *(shared / "clips" / clip for clip in CLIPS))
    assert len(results) == len(CLIPS)
    assert all(result["cells"] >= 0.99 and result["grey"] < 1.001 for result in results.values()), results


def test_a_frame_is_uploaded_once_and_allocates_nothing(simulated, tmp_path):
    luma, colour_matrix, count = 1280 * 720, 48, 4
    (allocations, up, down), with_detector = measure(simulated, "traffic", tmp_path)
    assert (allocations, up) == (0, luma) and down < 30_000
    assert with_detector == [0, luma * 3 // 2 + colour_matrix + count, down + count]
