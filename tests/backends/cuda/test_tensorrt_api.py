"""Type-checks every TensorRT call against the signatures in NVIDIA's own bindings, for each supported release."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
BINDINGS = Path(sys.prefix) / "tensorrt-bindings"
CALLERS = sorted(
    path for path in (ROOT / "edge").rglob("*.py") if re.search("^import tensorrt", path.read_text(), re.M)
)

# The bindings load, and describe themselves, over libraries that do nothing.
EMPTY_LIBRARY = " ".join(
    f"long {name}() {{ return 0; }}"
    for name in ("getNvOnnxParserVersion", "getBuilderPluginRegistry", "getPluginRegistry", "initLibNvInferPlugins")
)
DESCRIBE = """
import ctypes, os, sys
sys.setdlopenflags(os.RTLD_LAZY)
import tensorrt_bindings
from mypy.stubgenc import InspectionStubGenerator
generator = InspectionStubGenerator("tensorrt_bindings.tensorrt", [], module=tensorrt_bindings.tensorrt)
generator.generate_module()
print(generator.output())
assert ctypes.pythonapi.PyType_GetSlot(ctypes.py_object(tensorrt_bindings.IHostMemory), 1), "it is not a buffer"
"""


def signatures(version, folder):
    for library in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        target = folder / f"lib{library}.so.{version.partition('.')[0]}"
        subprocess.run(["gcc", "-shared", "-x", "c", "-", "-o", target], input=EMPTY_LIBRARY, text=True, check=True)
    environment = {**os.environ, "LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(BINDINGS / version)}
    stub = subprocess.check_output([sys.executable, "-c", DESCRIBE], env=environment, text=True)
    # C++ allows a required parameter after an optional one. None of those methods is called.
    stub = re.sub(r"(?m)^( *def \w+)\(.*= \.\.\., \w+(: [^=\n]*?)?(, .*)?\) ->.*$", r"\1(): ...", stub)
    # A stub cannot show the buffer slot that was checked above, nor that callbacks are given plain ints.
    stub = stub.replace("class IHostMemory:", "class IHostMemory(bytes):")
    stub = re.sub(r"typing\.SupportsInt( \| typing\.SupportsIndex)?", "int", stub)
    return f"# mypy: ignore-errors\n{stub}\n__version__: str\n"


@pytest.mark.parametrize("version", ["10.3.0", "10.16.1.11", "11.4.0.106"])
def test_the_calls_fit_the_real_signatures(version, tmp_path, tmp_path_factory):
    if not (BINDINGS / version).is_dir():
        pytest.skip("needs what .ci/cuda-toolchain installs")
    (tmp_path / "tensorrt.pyi").write_text(signatures(version, tmp_path))
    # A call that is wrong on purpose shows that the check has teeth.
    (tmp_path / "wrong.py").write_text(
        "import tensorrt\ndef f(c: tensorrt.IExecutionContext) -> None:\n    c.execute_async_v3('stream')\n"
    )
    cache = tmp_path_factory.getbasetemp() / "mypy-cache"
    options = ["--config-file=", f"--cache-dir={cache}", "--follow-imports=skip", "--ignore-missing-imports"]
    files = [tmp_path / "tensorrt.pyi", tmp_path / "wrong.py", *CALLERS]
    report = subprocess.run([sys.executable, "-m", "mypy", *options, *files], capture_output=True, text=True, cwd=ROOT)
    errors = [line for line in report.stdout.splitlines() if ": error: " in line]
    assert CALLERS and len(errors) == 1 and "wrong.py:3" in errors[0], report.stdout + report.stderr
