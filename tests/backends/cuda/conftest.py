"""Imports little, so that with `--confcutdir` the kernels' tests need only NumPy, OpenCV, Numba and CuPy."""

import importlib.util

import pytest

from tests.backends.cuda.simulation import simulated_environment


@pytest.fixture(scope="session")
def gpu():
    """Through PyCUDA if it loads, and otherwise CuPy."""
    try:
        import pycuda.driver

        pycuda.driver.init()
    except Exception as error:
        if not importlib.util.find_spec("cupy"):
            pytest.skip(f"needs a GPU, with PyCUDA or CuPy ({error})")
        from tests.backends.cuda.cupy_gpu import CupyGpu

        return CupyGpu()
    from edge.backends.cuda.driver import PycudaGpu

    return PycudaGpu()


@pytest.fixture
def simulated(tmp_path_factory):
    return simulated_environment(tmp_path_factory)
