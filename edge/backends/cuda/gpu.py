"""The few things that are asked of a CUDA driver, so that any binding can stand behind them."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class Buffer:
    """Memory that a kernel can reach. It is freed with the last buffer that refers to its owner."""

    address: int
    owner: Any

    def after(self, offset_bytes: int) -> "Buffer":
        return Buffer(self.address + offset_bytes, self.owner)


class Stream(Protocol):
    """Work is queued and done in order. Host arrays must be pinned, and left alone until it is done."""

    handle: int

    def upload(self, target: Buffer, source: np.ndarray) -> None: ...

    def download(self, target: np.ndarray, source: Buffer) -> None: ...

    def launch(self, kernel: str, threads: int, *arguments: Buffer | int | float) -> None:
        """The kernel receives pointers, `int`s and `double`s."""

    def follow(self, other: Any) -> None:
        """Holds later work back until all that is now queued on the other stream is done."""

    def is_done(self) -> bool: ...

    def synchronize(self) -> None: ...


class Gpu(Protocol):
    name: str

    def allocate(self, size_bytes: int) -> Buffer: ...

    def pinned(self, count: int, dtype: Any) -> tuple[np.ndarray, Buffer]:
        """A flat array in the host's memory, and the same memory as a kernel sees it."""

    def stream(self) -> Stream: ...


class Mirror:
    """An array on the GPU, and the pinned twin through which it is written or read."""

    def __init__(self, gpu: Gpu, count: int, dtype: Any) -> None:
        self.host, _ = gpu.pinned(count, dtype)
        self.device = gpu.allocate(self.host.nbytes)

    def write(self, stream: Stream, values: np.ndarray) -> None:
        """The values may be strided, and fewer than there is room for."""
        used = self.host[: values.size]
        used.reshape(values.shape)[...] = values
        stream.upload(self.device, used)

    def read(self, stream: Stream) -> np.ndarray:
        """Waits for the stream. The next read overwrites the result."""
        stream.download(self.host, self.device)
        stream.synchronize()
        return self.host
