"""The learning rate over a run."""

import math

import torch

_WARMING_SHARE = 0.08


def warm_then_cosine(optimiser: torch.optim.Optimizer, steps: int) -> torch.optim.lr_scheduler.LRScheduler:
    def share(step: int) -> float:
        done = (step + 1) / (steps + 1)
        return min(done / _WARMING_SHARE, 1) * (1 + math.cos(math.pi * done)) / 2

    return torch.optim.lr_scheduler.LambdaLR(optimiser, share)
