"""What `bundle.json` says of the activity model."""

from collections.abc import Collection, Mapping, Sequence

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, model_validator

from edge.bundle.spec import Spec
from edge.core.blocks import FlowScaling

UNFAMILIAR = "unfamiliar"
"""What training calls motion that has none of the labels."""


class Output(BaseModel):
    """What one of the graph's scores counts towards."""

    model_config = ConfigDict(extra="forbid")

    label: NonNegativeInt | None = None
    """A place in `labels`, so that those can be renamed. None is unfamiliar motion."""
    detail: str | None = None
    """The finer label, if it is one."""


class Odds(BaseModel):
    """Another label takes over once its odds against the open one, multiplied over recent blocks, are `needed`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    needed: float = Field(gt=1)
    toll: float = Field(ge=1)
    """Each block's odds are divided by this, so that a run of close calls adds up to nothing."""


class Decoding(BaseModel):
    """How much evidence an answer needs, which depends on how bold the model's scores are."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    least_score: float = Field(0.4, ge=0, le=1)
    """A block in which nothing scores this much is `unsure`."""
    least_slow_score: float = Field(0.4, ge=0, le=1)
    """The same where frames are too few to show steps."""
    drift: float = Field(0.05, ge=0, lt=1)
    """Taken off each block's lead, so that a run of close calls adds up to nothing."""
    quick_lead: PositiveFloat = 1.2
    """The summed lead that another label needs to become the current activity."""
    quick_odds: Odds | None = None
    """A second way to become it, for a model whose low scores can be believed."""
    sure_lead: PositiveFloat = 3.3
    """The summed lead that it needs to end a segment."""
    closing_lead: PositiveFloat = 2.25
    """The same when the frames end, since no more evidence will come."""
    opening_lead: float | None = None
    """The lead that a run's first label must have had over its second to keep a segment, as it began without one."""
    caution: dict[NonNegativeInt, PositiveFloat] = {}
    """By its place in `labels`, how many times the usual evidence a label needs to take over from another."""


class ActivitySpec(Spec):
    """`block` (1, 120, 32, 32) in, `scores` (1, outputs) out."""

    scaling: FlowScaling
    outputs: list[Output] | None = Field(None, min_length=1, fail_fast=True)
    """None is one for each label."""
    decoding: Decoding = Decoding()
    trained_on: list[str] = Field([], fail_fast=True)
    """Fingerprints of recordings, so that evaluation can leave them out."""

    @model_validator(mode="after")
    def _outputs_fit_the_labels(self) -> "ActivitySpec":
        places = {output.label for output in self.all_outputs} - {None}
        if places != set(range(len(self.labels))):
            raise ValueError(f"it lists {len(self.labels)} labels, but its model gives {len(places)}")
        return self

    def require_graph(self, inputs: Collection[str], output_shapes: Mapping[str, Sequence[int]]) -> None:
        if self.outputs is None:
            super().require_graph(inputs, output_shapes)
        elif len(inputs) != 1 or output_shapes.get("scores", [0])[-1] != len(self.outputs):
            raise self._foreign_graph()

    @property
    def all_outputs(self) -> list[Output]:
        return self.outputs or [Output(label=place) for place in range(len(self.labels))]

    @property
    def finer(self) -> list[Output]:
        return [output for output in self.outputs or () if output.detail]
