"""`edge-train inspect`: what the first layer has learnt, in the paper's two pictures."""

from pathlib import Path

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure

from training.activity.checkpoint import LEVELS, Checkpoint, Examples
from training.activity.network import KERNEL_DEPTH, KERNEL_SIDE, KERNELS

_VOTES = 3
_SMOOTHING = 1.5  # cells. Flow is smooth, so the roughness that initialisation leaves in a kernel has little effect.
_SHOWN_TICKS = KERNEL_DEPTH // 2


@torch.no_grad()
def affinity(checkpoint: Checkpoint, examples: Examples) -> np.ndarray:
    """(labels, kernels): the share of a label's blocks for which a kernel is among the three strongest."""
    pooled = torch.cat([checkpoint.network.pooled_c1(blocks / LEVELS) for blocks in examples.blocks.split(64)])
    strongest = pooled.reshape(len(pooled), KERNELS, -1).amax(2).topk(_VOTES).indices
    votes = np.zeros((len(checkpoint.about.labels), KERNELS))
    np.add.at(votes, (examples.labels[:, None].numpy(), strongest.numpy()), 1)
    return _VOTES * votes / votes.sum(1, keepdims=True).clip(1)


def draw(checkpoint: Checkpoint, examples: Examples, out: Path) -> list[Path]:
    shares, labels = affinity(checkpoint, examples), checkpoint.about.labels
    kernels = checkpoint.network.c1.weight.detach().numpy().reshape(KERNELS, _SHOWN_TICKS, 2, KERNEL_SIDE, KERNEL_SIDE)
    favourites = (shares - shares.mean(0)).argmax(1)
    figures = {
        "affinity": _affinity_figure(shares, labels),
        "kernels": _kernel_figure({f"#{index}": kernel for index, kernel in enumerate(kernels)}),
        "kernels-by-label": _kernel_figure(
            {f"{name}\n#{k}": kernels[k] for name, k in zip(labels, favourites, strict=True)}
        ),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(out / f"{name}.png", dpi=90)
    return [out / f"{name}.png" for name in figures]


def _affinity_figure(shares: np.ndarray, labels: list[str]) -> Figure:
    figure = Figure((10, 1.2 + 0.3 * len(labels)), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(shares, aspect="auto", vmin=0), label="share of blocks")
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xticks=range(KERNELS), xlabel="first-layer kernel")
    return figure


def _kernel_figure(kernels: dict[str, np.ndarray]) -> Figure:
    """A row for each kernel, with its ten ticks from left to right. Smoothed, with every other vector shown."""
    figure = Figure((11, 0.3 + len(kernels)), layout="constrained")
    axes = figure.subplots()
    pitch = KERNEL_SIDE + 4
    rows, columns = np.mgrid[:KERNEL_SIDE:2, :KERNEL_SIDE:2]
    for row, kernel in enumerate(kernels.values()):
        smooth = np.array([[cv2.GaussianBlur(plane, (0, 0), _SMOOTHING) for plane in tick] for tick in kernel])
        x, y = (smooth[..., ::2, ::2] / np.percentile(np.abs(smooth), 98)).transpose(1, 0, 2, 3)
        across = columns + pitch * np.arange(_SHOWN_TICKS)[:, None, None]
        down = np.broadcast_to(rows + pitch * row, across.shape)
        arrows = (part.ravel() for part in (across, down, x, y))
        axes.quiver(*arrows, angles="xy", scale_units="xy", scale=0.4, width=0.0011, color="#17558a")
    axes.set_yticks(np.arange(len(kernels)) * pitch + KERNEL_SIDE // 2, list(kernels), parse_math=False)
    axes.set_xticks(np.arange(_SHOWN_TICKS) * pitch + KERNEL_SIDE // 2, map(str, range(_SHOWN_TICKS)))
    axes.set(xlim=(-3, pitch * _SHOWN_TICKS), ylim=(pitch * len(kernels), -3), xlabel="tick (1/15 s)", frame_on=False)
    return figure
