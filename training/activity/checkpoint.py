"""A trained activity network on disk: a folder with its weights and some of the blocks that it learnt from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import BaseModel

from edge.bundle.activity import UNFAMILIAR, ActivitySpec, Decoding, Odds, Output
from edge.bundle.spec import Precision
from edge.core.blocks import BLOCK_SHAPE, FlowScaling, Summarised
from edge.core.errors import EdgeError
from training.activity.network import ActivityNet
from training.activity.summary_network import SummaryNet
from training.resuming import load_tensors, save_tensors
from training.simulator.blocks import LABELS

FILE = "activity.pt"
STARTER = Path(__file__).parent / "starter"
LEVELS = 127
# The mean of two networks scores less boldly than one does, so leads build up more slowly.
_TWO_NETWORKS = Decoding(
    least_slow_score=0.8,
    drift=0.15,
    quick_lead=2.0,
    quick_odds=Odds(needed=11, toll=3),
    sure_lead=2.6,
    closing_lead=1.4,
    opening_lead=2.0,
)
_CAUTION = {"biking": 2.0}
"""A ride lasts minutes, so it can wait. A few seconds of smooth, brisk walking look just like one."""


@dataclass(frozen=True)
class Examples:
    blocks: torch.Tensor
    """(n, 120, 32, 32) int8: scaled flow, at the precision that the INT8 network sees."""
    labels: torch.Tensor

    @classmethod
    def empty(cls, count: int = 0) -> "Examples":
        return cls(torch.empty((count, *BLOCK_SHAPE), dtype=torch.int8), torch.zeros(count, dtype=torch.long))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: torch.Tensor | slice) -> "Examples":
        return Examples(self.blocks[chosen], self.labels[chosen])

    def __add__(self, other: "Examples") -> "Examples":
        if not len(self) or not len(other):
            return self if len(self) else other
        return Examples(torch.cat([self.blocks, other.blocks]), torch.cat([self.labels, other.labels]))

    def put(self, index: int, block: np.ndarray, label: int) -> None:
        self.blocks.numpy()[index] = np.rint(block * LEVELS)
        self.labels[index] = label


class About(BaseModel):
    format: Literal[1] = 1
    labels: list[str]
    """One for each of the network's outputs."""
    groups: dict[str, str] = {}
    """For each finer label, the label that it is published under."""
    scaling: FlowScaling
    simulated: list[str] = []
    """Labels that the simulator can give examples of."""
    trained_on: list[str] = []

    def spec(self, precision: Precision) -> ActivitySpec:
        hidden = {*self.groups, *({UNFAMILIAR} & set(self.simulated))}
        published = [label for label in self.labels if label not in hidden]
        places = {label: place for place, label in enumerate(published)}
        outputs = [
            Output(label=places.get(self.groups.get(label, label)), detail=label if label in self.groups else None)
            for label in self.labels
        ]
        caution = {places[label]: times for label, times in _CAUTION.items() if label in places}
        decoding = _TWO_NETWORKS.model_copy(update={"caution": caution})
        return ActivitySpec(
            labels=published,
            outputs=outputs if hidden else None,
            decoding=decoding if isinstance(self.scaling, Summarised) else Decoding(),
            precision=precision,
            scaling=self.scaling,
            trained_on=self.trained_on,
        )

    def untrained_network(self) -> ActivityNet:
        classes = len(self.labels)
        return ActivityNet(classes, SummaryNet(classes) if isinstance(self.scaling, Summarised) else None)


@dataclass(frozen=True)
class Checkpoint:
    network: ActivityNet
    about: About
    examples: Examples
    """Export calibrates on them, and later teaching rehearses them."""

    def save(self, folder: Path) -> None:
        content = {"about": self.about.model_dump_json(), "network": self.network.cpu().state_dict()}
        save_tensors(folder / FILE, {**content, "blocks": self.examples.blocks, "labels": self.examples.labels})


def load_checkpoint(path: Path) -> Checkpoint:
    """`starter` names the one that comes with the package."""
    path = STARTER if str(path) == "starter" and not path.exists() else path
    path = path / FILE if path.is_dir() else path
    if not path.exists():
        raise EdgeError(f"{path} does not exist. Give the --out folder of a finished `edge-train activity`.")
    content = load_tensors(path)
    try:
        about = About.model_validate_json(content["about"])
        network = about.untrained_network()
        network.load_state_dict(content["network"])
        checkpoint = Checkpoint(network.eval(), about, Examples(content["blocks"], content["labels"]))
        if not _is_coherent(checkpoint):
            raise ValueError("its parts do not fit together")
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise EdgeError(f"{path} is not an activity checkpoint, or is from a later release.") from error
    return checkpoint


def _is_coherent(checkpoint: Checkpoint) -> bool:
    about, blocks, labels = checkpoint.about, checkpoint.examples.blocks, checkpoint.examples.labels
    return (
        (blocks.dtype, blocks.shape, labels.dtype) == (torch.int8, (*labels.shape, *BLOCK_SHAPE), torch.long)
        and blocks.is_contiguous()
        and set(labels.tolist()) <= set(range(len(about.labels)))
        and set(about.simulated) <= set(about.labels) & set(LABELS)
        and set(about.groups) <= set(about.labels)
        and set(about.groups.values()) <= set(about.labels) - set(about.groups)
        and bool(about.simulated or len(labels))
        and all(parameter.isfinite().all() for parameter in checkpoint.network.parameters())
    )
