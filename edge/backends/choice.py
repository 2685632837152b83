"""Picks the processor."""

from edge.backends.contract import Backend
from edge.backends.cpu.backend import CpuBackend
from edge.bundle import Bundle
from edge.config import Settings


def open_backend(bundle: Bundle, settings: Settings, live: bool) -> Backend:
    return CpuBackend(bundle, settings.threads, live)
