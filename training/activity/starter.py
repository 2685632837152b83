"""`edge-train simulate`: trains the starter model on simulated flow."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from edge.core.blocks import Summarised
from training.activity.checkpoint import About, Checkpoint, Examples
from training.activity.fitting import Recipe, fit, fit_summary
from training.activity.network import ActivityNet
from training.activity.reporting import reported
from training.activity.summary_network import SummaryNet
from training.resuming import finish
from training.simulator.batches import label_mix, simulate_blocks
from training.simulator.blocks import LABELS

_SUMMARY_BATCH, _SUMMARY_RATE = 256, 0.003
_DECAY = 0.3
"""Strong, since what is learnt by heart from the simulator is of no use on real flow."""


def simulated_examples(labels: Sequence[str], about: About, count: int, seed: int) -> Examples:
    """Of these simulator labels, numbered as in `about`."""
    mix = label_mix(labels, count)
    examples = Examples.empty(len(mix))
    if mix:
        for index, block in enumerate(reported(simulate_blocks(mix, seed, about.scaling), "Simulating", len(mix))):
            examples.put(index, block, about.labels.index(mix[index]))
    return examples


def train_starter(out: Path, blocks: int, recipe: Recipe) -> None:
    about = About(labels=list(LABELS), scaling=Summarised(), simulated=list(LABELS))
    examples = simulated_examples(LABELS, about, blocks, recipe.seed)
    recipe = replace(recipe, decay=_DECAY)
    torch.manual_seed(recipe.seed)
    core, summary = ActivityNet(len(LABELS)), SummaryNet(len(LABELS))
    fit(core, examples, about.scaling, torch.ones(len(examples)), recipe, out)
    summary_out = out / "summary"
    fit_summary(summary, examples, replace(recipe, batch=_SUMMARY_BATCH, rate=_SUMMARY_RATE), summary_out)
    network = ActivityNet(len(LABELS), summary)
    network.load_state_dict(network.state_dict() | core.state_dict())
    Checkpoint(network, about, Examples.empty()).save(out)
    finish(out)
    shutil.rmtree(summary_out, ignore_errors=True)
