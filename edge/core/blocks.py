"""The activity network's input: 4 s blocks of flow, 2 s apart, and how they are scaled."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from edge.core.flow_field import GRID
from edge.core.motion_summary import FIGURES, summarise

BLOCK_TICKS = 60
HOP_TICKS = 30
BLOCK_SHAPE = (2 * BLOCK_TICKS, GRID, GRID)
SUMMARY_SLICES = math.ceil(FIGURES / GRID)


class _Scaling(BaseModel):
    """How flow, in fractions of the frame per tick, maps to the network's -1..1."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Clamped(_Scaling):
    """The paper's: linear up to a limit for each axis."""

    kind: Literal["clamped"] = "clamped"
    limit_xy: tuple[PositiveFloat, PositiveFloat]

    def block(self, vectors: np.ndarray) -> np.ndarray:
        """(60, 2, 32, 32) flow as a (120, 32, 32) input, x and y alternating."""
        return (vectors / np.array(self.limit_xy, np.float32)[:, None, None]).clip(-1, 1).reshape(BLOCK_SHAPE)


class _Compressing(_Scaling):
    """Compresses the motion that a frame's cells share, and each cell's departure from it, separately.

    Turning the head moves every cell alike, and a hundred times as far as breathing does. Going somewhere shows
    in the small differences between cells. This keeps all three visible in 8 bits.
    """

    knee: PositiveFloat = 0.004
    shared_knee: PositiveFloat = 0.0001
    shared_weight: PositiveFloat = 0.12
    limit: PositiveFloat = 3.2

    def block(self, vectors: np.ndarray) -> np.ndarray:
        shared = np.median(vectors[..., 3:-3:2, 3:-3:2], axis=(-2, -1), keepdims=True)
        own = np.arcsinh((vectors - shared) / self.knee)
        total = own + self.shared_weight * np.arcsinh(shared / self.shared_knee)
        return (total / self.limit).clip(-1, 1).reshape(BLOCK_SHAPE)


class Compressed(_Compressing):
    kind: Literal["compressed"] = "compressed"


class Summarised(_Compressing):
    """The top row of the first slices gives way to the block's summary, so that a graph still has one input."""

    kind: Literal["summarised_with_travel"] = "summarised_with_travel"

    def block(self, vectors: np.ndarray) -> np.ndarray:
        block = super().block(vectors)
        block[:SUMMARY_SLICES, 0].flat[:FIGURES] = summarise(vectors)
        return block


FlowScaling = Annotated[Clamped | Compressed | Summarised, Field(discriminator="kind")]
