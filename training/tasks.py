"""Tells whether `edge-train evaluate` was given an activity task or a detection task."""

from pathlib import Path

from edge.bundle import MANIFEST
from edge.capture.photos import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from edge.errors import EdgeError
from training.activity.checkpoint import FILE
from training.detector.egocentric import ADL_PATTERN


def is_activity_task(model: Path, data: Path) -> bool:
    if not model.exists() and str(model) != "starter":
        raise EdgeError(f"{model} does not exist. Give a bundle, an edge-train folder or Darknet weights.")
    if not (model / MANIFEST).exists():
        return not model.exists() or model.suffix == ".pt" or (model / FILE).exists()
    # A bundle has both models, so the data decides.
    if data.suffix.lower() in (".json", ".xml", ".txt") or any(data.rglob(ADL_PATTERN)):
        return False
    suffixes = [path.suffix.lower() for path in (data if data.is_dir() else data.parent).rglob("*")]
    videos = sum(suffix in VIDEO_SUFFIXES or suffix == ".flow" for suffix in suffixes)
    return videos > 0 and sum(suffix in PHOTO_SUFFIXES for suffix in suffixes) <= 2 * videos
