"""Compiles the bundle's ONNX graphs with OpenVINO."""

import functools

import numpy as np
import onnx
import openvino
from onnx import numpy_helper
from openvino import CompiledModel
from openvino.preprocess import PrePostProcessor

ACTIVATION_ZERO_POINT = "activation_zero_point"
"""The initializer that every quantized activation of an exported graph shares."""


def compile_graph(
    graph: bytes, threads: int = 0, streams: int = 1, picture_wh: tuple[int, int] | None = None
) -> CompiledModel:
    """With `picture_wh`, the input becomes a (1, height, width, 3) uint8 picture of that size. 0 threads is all."""
    model = _core().read_model(_with_unsigned_activations(graph))
    if picture_wh:
        model.reshape([1, 3, picture_wh[1], picture_wh[0]])
        steps = PrePostProcessor(model)
        steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
        steps.input().model().set_layout(openvino.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255)
        model = steps.build()
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # left alone, it picks bfloat16, which moves boxes by whole pixels
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": streams,
        "ENABLE_CPU_PINNING": False,
    }
    return _core().compile_model(model, "CPU", settings)


@functools.cache
def _core() -> openvino.Core:
    return openvino.Core()


def _with_unsigned_activations(graph: bytes) -> bytes:
    """OpenVINO gets signed activations wrong after a concat. Unsigned ones around 128 are the same arithmetic."""
    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        if tensor.name == ACTIVATION_ZERO_POINT:
            tensor.CopyFrom(numpy_helper.from_array(np.array(128, np.uint8), tensor.name))
    return model.SerializeToString()
