"""One simulated block of flow for an activity."""

import numpy as np

from training.simulator.lens import random_lens
from training.simulator.motion import ACTIVITIES
from training.simulator.scenery import random_scenery
from training.simulator.signals import Dice
from training.simulator.tracking_errors import as_tracked
from training.simulator.true_flow import GROUND, true_flow

LABELS = tuple(ACTIVITIES)


def simulate_block(activity: str, seed: int, index: int) -> np.ndarray:
    """(60, 2, 32, 32) flow. Each has its own lens, wearer and scenery, and depends only on its arguments."""
    dice = Dice(seed, index)
    motion = ACTIVITIES[activity](dice)
    lens = random_lens(dice, motion.mount)
    scenery = random_scenery(dice, activity, motion)
    flow, texture, surface = true_flow(dice, lens, motion, scenery)
    return as_tracked(dice, lens, flow, texture, road=surface == GROUND if scenery.road else None)
