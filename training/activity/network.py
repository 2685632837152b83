"""The compact CNN of Poleg et al., "Compact CNN for Indexing Egocentric Videos" (2016)."""

import torch
from torch import nn
from torch.nn import functional

from training.activity.spectral import window_responses
from training.activity.summary_network import SummaryNet, summaries_in

KERNELS, KERNEL_DEPTH, KERNEL_SIDE = 30, 20, 17
DEPTH_STRIDE, WINDOWS = 4, 26
_SUMMARY_SHARE = 0.6
"""Over half, since the paper's network cannot see the bounce that tells a stabilised walk from a ride or a run."""


class ActivityNet(nn.Module):
    """(batch, 120, 32, 32) blocks to (batch, classes) logits.

    The 3-D convolution C1 is a 2-D one over 26 windows in time, and the fully connected layers are 1x1
    convolutions. The arithmetic is the paper's, in the one operator that every runtime has in INT8.
    """

    def __init__(self, classes: int, summary: SummaryNet | None = None) -> None:
        super().__init__()
        self.c1 = nn.Conv2d(KERNEL_DEPTH, KERNELS, KERNEL_SIDE, stride=2)
        self.c2 = nn.Conv2d(2 * KERNELS, 100, 3)
        self.fc1 = nn.Conv2d(100, 400, 1)
        self.fc2 = nn.Conv2d(400, 50, 1)
        self.classifier = nn.Conv2d(50, classes, 1)
        for layer in (self.c1, self.c2, self.fc1, self.fc2, self.classifier):
            nn.init.xavier_uniform_(layer.weight)
            assert layer.bias is not None
            nn.init.zeros_(layer.bias)
        self.summary = summary

    def forward(self, blocks: torch.Tensor) -> torch.Tensor:
        logits = self.from_pooled(self.pooled_c1(blocks))
        return self.with_summary(logits, summaries_in(blocks)) if self.summary else logits

    def with_summary(self, logits: torch.Tensor, summaries: torch.Tensor) -> torch.Tensor:
        """A weighted mean of two opinions, which is unsure where they differ."""
        assert self.summary
        return (1 - _SUMMARY_SHARE) * logits + _SUMMARY_SHARE * self.summary(summaries)

    def pooled_c1(self, blocks: torch.Tensor) -> torch.Tensor:
        """P1, (batch, 60, 4, 4): each kernel's strongest response in either half of the block."""
        if blocks.device.type == "cpu" and not torch.compiler.is_exporting():
            assert self.c1.bias is not None
            responses = window_responses(blocks, self.c1.weight).unflatten(2, (2, WINDOWS // 2))
            halves = (responses.max(3).values + self.c1.bias).relu().permute(3, 4, 2, 0, 1)
        else:
            depths = torch.arange(WINDOWS)[:, None] * DEPTH_STRIDE + torch.arange(KERNEL_DEPTH)
            windows = blocks.index_select(1, depths.flatten().to(blocks.device))
            responses = self.c1(windows.view(-1, KERNEL_DEPTH, *blocks.shape[2:])).relu()
            halves = responses.unflatten(0, (-1, 2, WINDOWS // 2)).amax(2).transpose(1, 2)
        return functional.max_pool2d(halves.flatten(1, 2), 2)

    def from_pooled(self, pooled: torch.Tensor) -> torch.Tensor:
        features = functional.max_pool2d(self.c2(pooled).relu(), 2)
        return self.classifier(self.fc2(self.fc1(features).relu()).relu()).flatten(1)
