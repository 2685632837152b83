"""Many simulated blocks, made on all cores."""

import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from edge.config import usable_cores
from edge.core.blocks import FlowScaling
from edge.core.errors import EdgeError
from edge.study.workers import local_workers
from training.simulator.blocks import SCENES, simulate_block

_BATCH = 25
_BLOCKS_FOR_A_PROCESS = 300
"""Each takes a second or two to start, and about 300 MB."""


def label_mix(labels: Sequence[str], count: int) -> list[str]:
    """Each label's turns are spread evenly, so that a few blocks have the same mix as many."""
    shares = {label: sum(SCENES[label].values()) for label in labels}
    turns = sorted((turn / shares[label], label) for label in labels for turn in range(shares[label]))
    return [label for _, label in itertools.islice(itertools.cycle(turns), count)]


def simulate_blocks(labels: Sequence[str], seed: int, scaling: FlowScaling) -> Iterator[np.ndarray]:
    """One for each entry, in order. Threads would spend half of their time waiting for each other."""
    processes = min(usable_cores(), math.ceil(len(labels) / _BLOCKS_FOR_A_PROCESS))
    with local_workers(processes, _use_one_core) as workers:
        pending: list[Future] = [
            workers.submit(_batch, labels[first : first + _BATCH], seed, first, scaling)
            for first in range(0, len(labels), _BATCH)
        ]
        try:
            while pending:
                yield from pending.pop(0).result()  # and lets go of it, or every block would be held twice
        except workers.death as error:
            raise EdgeError(
                "A process of the simulator was killed. If memory ran out, close other programs."
            ) from error


def _use_one_core() -> None:
    cv2.setNumThreads(0)
    threadpool_limits(1)


def _batch(labels: Sequence[str], seed: int, first: int, scaling: FlowScaling) -> list[np.ndarray]:
    return [scaling.block(simulate_block(label, seed, index)) for index, label in enumerate(labels, first)]
