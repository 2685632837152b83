"""Pictures with labelled boxes, whatever format they came in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.backends.cpu.pixels import shrunk
from edge.capture.frame import Frame
from edge.capture.photos import read_photo
from edge.detection.boxes import areas
from edge.errors import EdgeError
from training.detector.scores import Truth

# Darknet's coco.names spells six of COCO's categories as Pascal VOC does.
_SAME_LABEL = {
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "pottedplant": "potted plant",
    "diningtable": "dining table",
    "tvmonitor": "tv",
}


class Annotation(NamedTuple):
    label: str
    xyxy: tuple[float, float, float, float]
    ignored: bool = False


@dataclass(frozen=True)
class Sample:
    picture: Path
    annotations: list[Annotation]
    video: str = ""
    """Pictures of one video stay on one side of a split."""
    span_wh: tuple[float, float] | None = None
    """The size of the picture in the boxes' units, if those are not its pixels."""
    labels: Sequence[str] = field(default=(), repr=False)

    def load(self, long_side: int) -> tuple[Frame, Truth]:
        """The picture, shrunk to the long side if it is larger, with its boxes clipped to it."""
        original = read_photo(self.picture)
        frame = shrunk(original, long_side)
        scale = np.tile(np.divide(frame.size_wh, self.span_wh or original.size_wh), 2)
        xyxy = np.array([box.xyxy for box in self.annotations], float).reshape(-1, 4) * scale
        xyxy = xyxy.clip(0, frame.size_wh * 2)
        classes = np.array([self.labels.index(box.label) for box in self.annotations], int)
        ignored, inside = np.array([box.ignored for box in self.annotations], bool), areas(xyxy) > 0
        return frame, Truth(xyxy[inside], classes[inside], ignored[inside])


@dataclass(frozen=True)
class Dataset:
    samples: list[Sample]
    labels: list[str]

    @classmethod
    def of(cls, samples: Iterable[Sample], labels: Sequence[str] | None = None) -> "Dataset":
        samples = list(samples)
        labels = list(labels or sorted({box.label for sample in samples for box in sample.annotations}))
        return cls([replace(sample, labels=labels) for sample in samples], labels)

    def renamed(self, names: Mapping[str, str], labels: Sequence[str]) -> "Dataset":
        """Boxes whose labels have no new name are dropped."""

        def kept(sample: Sample) -> list[Annotation]:
            return [box._replace(label=names[box.label]) for box in sample.annotations if box.label in names]

        return Dataset.of((replace(sample, annotations=kept(sample)) for sample in self.samples), labels)

    def for_labels(self, labels: Sequence[str]) -> "Dataset":
        """With a detector's labels, matched by name."""
        known = {label_key(label): label for label in labels}
        names = {label: known[label_key(label)] for label in self.labels if label_key(label) in known}
        if not names:
            theirs, ours = (", ".join(names[:5]) for names in (self.labels, labels))
            raise EdgeError(f"The data's labels ({theirs}) are none of the detector's ({ours}).")
        return self.renamed(names, labels)

    def split(self, held_out: Sequence[str]) -> tuple["Dataset", "Dataset"]:
        videos = {sample.video for sample in self.samples}
        if missing := set(held_out) - videos:
            raise EdgeError(
                f"The data has no video {', '.join(sorted(missing))}. It has: {', '.join(sorted(videos)[:20])}."
            )
        train, test = ([s for s in self.samples if (s.video in held_out) == side] for side in (False, True))
        return Dataset(train, self.labels), Dataset(test, self.labels)


def label_key(label: str) -> str:
    key = label.strip().casefold().replace("_", " ")
    return _SAME_LABEL.get(key, key)
