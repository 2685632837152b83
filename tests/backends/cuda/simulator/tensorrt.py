"""`tensorrt` for the simulated GPU: NVIDIA's parser and builder, with ONNX Runtime to execute what they accept."""

import ctypes
import math
import os
import pickle

import numpy as np
import onnxruntime
import tensorrt_rtx as real

__version__ = os.environ.get("SIMULATE_TENSORRT", "10.3.0")
_DRIVER = ctypes.CDLL(None)
_DRIVER.is_device_memory.restype = ctypes.c_bool
_building = {}


def __getattr__(name):
    return getattr(real, name)


class OnnxParser(real.OnnxParser):
    def parse(self, model):
        _building.update(onnx=model)
        return super().parse(model)


class Builder(real.Builder):
    def create_optimization_profile(self):
        _building.update(profile=super().create_optimization_profile())
        return _building["profile"]

    def build_serialized_network(self, network, config):
        profile = _building.pop("profile", None)
        limits = profile and [tuple(shape) for shape in profile.get_shape("image")]
        return super().build_serialized_network(network, config) and pickle.dumps((_building["onnx"], limits))


class Runtime:
    def __init__(self, logger):
        assert isinstance(logger, real.ILogger)

    def deserialize_cuda_engine(self, plan):
        return _Engine(*pickle.loads(plan))


class _Engine:
    def __init__(self, onnx, limits):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        self.session, self.limits = onnxruntime.InferenceSession(onnx, options), limits
        self.input = self.session.get_inputs()[0]
        self.outputs = [output.name for output in self.session.get_outputs()]
        self._shapes = {}

    def shapes(self, input_shape):
        if input_shape not in self._shapes:
            results = self.session.run(None, {self.input.name: np.zeros(input_shape, np.float32)})
            self._shapes[input_shape] = {self.input.name: input_shape} | {
                name: result.shape for name, result in zip(self.outputs, results, strict=True)
            }
        return self._shapes[input_shape]

    def create_execution_context(self):
        return _Context(self)


class _Context:
    def __init__(self, engine):
        self._engine, self._addresses, self._queued = engine, {}, False
        self._shapes = None if engine.limits else engine.shapes(tuple(engine.input.shape))
        self._work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._execute)

    def set_input_shape(self, name, shape):
        assert name == self._engine.input.name and not self._queued
        least, _, most = self._engine.limits
        if fits := all(low <= side <= high for low, side, high in zip(least, tuple(shape), most, strict=True)):
            self._shapes = self._engine.shapes(tuple(shape))
        return fits

    def get_tensor_shape(self, name):
        return real.Dims(list(self._shapes[name]))

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return name in self._shapes

    def execute_async_v3(self, stream_handle):
        assert not self._queued, "a context serves one run at a time"
        for name, shape in self._shapes.items():
            size = ctypes.c_size_t(4 * math.prod(shape))
            assert _DRIVER.is_device_memory(ctypes.c_void_p(self._addresses[name]), size)
        self._queued = True
        return _DRIVER.cuLaunchHostFunc(ctypes.c_void_p(stream_handle), self._work, None) == 0

    def _execute(self, _):
        engine = self._engine
        feed = self._tensor(engine.input.name)
        if os.environ.get("SIMULATE_WRONG_ENGINES"):
            feed = np.ascontiguousarray(feed[:, ::-1, ::-1])
        for name, result in zip(engine.outputs, engine.session.run(None, {engine.input.name: feed}), strict=True):
            self._tensor(name)[...] = result
        self._queued = False

    def _tensor(self, name):
        start = ctypes.cast(self._addresses[name], ctypes.POINTER(ctypes.c_float))
        return np.ctypeslib.as_array(start, self._shapes[name])
