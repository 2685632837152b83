"""Builds the simulated GPU, and the environment in which a child process finds it in place of a real one."""

import functools
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from edge.backends.cuda.kernels import kernel_source

SIMULATOR = Path(__file__).with_name("simulator")
TOOLKIT = Path(sys.prefix) / "cuda/targets/x86_64-linux"


def simulated_environment(tmp_path_factory):
    if not TOOLKIT.is_dir() or not importlib.util.find_spec("pycuda"):
        pytest.skip("needs what .ci/cuda-toolchain installs")
    folder = _build(tmp_path_factory.getbasetemp() / "simulated-gpu")
    return {
        **os.environ,
        "LD_PRELOAD": str(folder / "simulator.so"),
        "LD_LIBRARY_PATH": str(folder),
        "PYTHONPATH": os.pathsep.join(map(str, [SIMULATOR, SIMULATOR.parents[3]])),
    }


@functools.cache
def _build(folder):
    folder.mkdir()
    (folder / "kernels.cu").write_text(kernel_source())
    # NVIDIA's stub answers the calls that the simulator does not, with an error.
    (folder / "libcuda.so.1").symlink_to(TOOLKIT / "lib/stubs/libcuda.so")
    # With the host's own instructions the compiler fuses multiplies and adds, as the GPU's does.
    flags = ["-std=c++17", "-O2", "-march=native", "-U_FORTIFY_SOURCE", "-fcf-protection=none", "-shared", "-fPIC"]
    includes = [f"-I{folder}", f"-I{TOOLKIT / 'include'}"]
    subprocess.run(["g++", *flags, *includes, SIMULATOR / "driver.cpp", "-o", folder / "simulator.so"], check=True)
    return folder
