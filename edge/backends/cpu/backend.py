"""The backend for any CPU."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from openvino import CompiledModel, InferRequest

from edge.backends.cpu.flow import GridFlow
from edge.backends.cpu.pixels import detector_picture, flow_picture
from edge.backends.cpu.runtime import compile_graph
from edge.backends.flow_field import FlowField
from edge.bundle import Bundle, DetectorSpec, Model
from edge.capture.frame import Frame
from edge.detection.boxes import Boxes, candidates
from edge.detection.letterbox import Letterbox

_KEPT_SHAPES = 4


@dataclass
class CpuJob:
    request: InferRequest
    threshold: float
    release: Callable[[InferRequest], None]

    def wait(self, timeout_s: float) -> bool:
        return bool(self.request.wait_for(round(1000 * timeout_s)))

    def result(self) -> Boxes:
        self.request.wait()
        xyxy, scores = (self.request.get_tensor(name).data[0] for name in ("boxes", "scores"))
        found = candidates(xyxy, scores, self.threshold)
        self.release(self.request)
        return found


class CpuDetector:
    """Runs `streams` frames at once, each on its share of the threads."""

    def __init__(self, model: Model[DetectorSpec], threads: int, streams: int) -> None:
        self._compile = functools.partial(compile_graph, model.onnx, threads, streams)
        self.for_shape = functools.lru_cache(_KEPT_SHAPES)(self._build)

    def start(self, frame: Frame, letterbox: Letterbox, threshold: float) -> CpuJob:
        compiled, idle = self.for_shape(letterbox.input_wh)
        request = idle.pop() if idle else compiled.create_infer_request()
        request.get_input_tensor().data[0] = detector_picture(frame, letterbox)
        request.start_async()
        return CpuJob(request, threshold, idle.append)

    def _build(self, input_wh: tuple[int, int]) -> tuple[CompiledModel, list[InferRequest]]:
        return self._compile(input_wh), []


class CpuBackend:
    name = "cpu"

    def __init__(self, bundle: Bundle, threads: int, live: bool) -> None:
        cv2.setNumThreads(0)  # the pictures are small, and its idle threads spin
        streams = 1 if live else threads
        # A spare slot keeps every stream fed while the oldest result is being handled.
        self.detector_slots = 1 if live else 2 * streams
        self._detector = bundle.detector and CpuDetector(bundle.detector, threads, streams)
        self._activity_onnx = bundle.activity.onnx
        self._flow = GridFlow()

    def load(self, frame: Frame) -> Frame:
        return frame

    def flow(self, handle: Frame, interval_s: float | None) -> FlowField:
        return self._flow(flow_picture(handle), interval_s)

    def prepare(self, letterbox: Letterbox) -> None:
        assert self._detector
        self._detector.for_shape(letterbox.input_wh)

    def detect(self, handle: Frame, letterbox: Letterbox, threshold: float) -> CpuJob:
        assert self._detector
        return self._detector.start(handle, letterbox, threshold)

    def classify(self, block: np.ndarray) -> np.ndarray:
        return self._activity.infer(block[None], share_inputs=True)[0][0]

    def close(self) -> None:
        self._detector = None

    @functools.cached_property
    def _activity(self) -> InferRequest:
        return compile_graph(self._activity_onnx, threads=1).create_infer_request()
