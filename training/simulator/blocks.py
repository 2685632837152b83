"""One simulated block of flow for an activity."""

from collections.abc import Callable

import numpy as np

from edge.bundle.activity import UNFAMILIAR
from training.simulator import at_rest, on_foot, on_wheels, unfamiliar
from training.simulator.frames import random_frames
from training.simulator.lens import random_lens
from training.simulator.motion import Motion
from training.simulator.scenery import Scenery
from training.simulator.signals import Dice
from training.simulator.tracking import as_tracked
from training.simulator.true_flow import true_flow

Scene = Callable[[Dice], tuple[Motion, Scenery]]
SCENES: dict[str, dict[Scene, int]] = {
    "static": {at_rest.static: 8},
    "stationary": {at_rest.sitting: 10, at_rest.standing: 10, at_rest.passenger: 1},
    "walking": {on_foot.level_walk: 21, on_foot.filmed_walk: 5, on_foot.stairs: 5},
    "running": {on_foot.running: 8},
    "biking": {on_wheels.biking: 12},
    "driving": {on_wheels.driving: 9},
    UNFAMILIAR: {
        unfamiliar.horse: 3,
        unfamiliar.boat: 3,
        unfamiliar.rapids: 1,
        unfamiliar.skis: 2,
        unfamiliar.chairlift: 1,
        unfamiliar.glide: 1,
    },
}
"""Each label's scenes, with their percentage of the starter's blocks: more of what varies, and of what people do."""
LABELS = tuple(SCENES)


def simulate_block(label: str, seed: int, index: int) -> np.ndarray:
    """(60, 2, 32, 32) flow. Each has its own lens, wearer and scenery, and depends only on its arguments."""
    dice = Dice(seed, index)
    scenes = [scene for scene, share in SCENES[label].items() for _ in range(share)]
    return film(dice, *scenes[dice.rng.integers(len(scenes))](dice))


def film(dice: Dice, motion: Motion, scenery: Scenery) -> np.ndarray:
    """The flow that some camera would measure."""
    lens, frames = random_lens(dice, motion.mount, motion.is_sport), random_frames(dice)
    return as_tracked(dice, lens, frames, true_flow(dice, lens, frames, motion, scenery), scenery)
