"""How far one backend's results are from another's, and how far they may be."""

import numpy as np

from edge.core.boxes import Boxes
from edge.core.flow_field import FlowField, in_pixels

FLOW_TOLERANCE_PX = 0.05
MIN_AGREEING_CELLS = 0.99
MAX_SCORE_DRIFT = 0.4
"""Two sound INT8 runtimes are about 0.15 apart on YOLOv3-tiny, since their roundings part ways layer by layer."""
MAX_BOX_DRIFT = 0.05
MAX_ACTIVITY_DRIFT = 0.1
_LEAST_SCORE = 1e-12


def agreeing_cells(found: FlowField, expected: FlowField) -> float:
    """The share of cells that are within the tolerance, and that both tracked or both did not."""
    apart_px = np.hypot(*in_pixels(found.vectors - expected.vectors))
    return float(((apart_px <= FLOW_TOLERANCE_PX) & (found.valid == expected.valid)).mean())


def detector_drift(found: Boxes, expected: Boxes) -> tuple[float, float]:
    """The mean difference of all candidates' log scores, and of their corners as a share of the box's size.

    Logarithms, because a drawn scene holds no objects and every score is near zero. A NaN is never a candidate.
    """
    if len(found) != len(expected) or not len(found):
        return np.inf, np.inf
    logs = [np.log(boxes.scores.clip(_LEAST_SCORE)) for boxes in (found, expected)]
    sizes = (expected.xyxy[:, 2:] - expected.xyxy[:, :2]).max(1, keepdims=True).clip(1)
    return float(np.abs(logs[0] - logs[1]).mean()), float((np.abs(found.xyxy - expected.xyxy) / sizes).mean())
