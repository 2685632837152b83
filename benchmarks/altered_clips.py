"""An activity model on the development clips as other cameras might have filmed them."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import typer

from benchmarks.processes import ffmpeg
from edge.messages import UNKNOWN
from harness.clips import OTHER, labelled_clips, seconds_by_label, segments_of

_FIRST_S = 12.5
"""So that a few long clips do not outweigh the rest."""
# FFmpeg's filters, and x264's quality.
_ALTERATIONS = {
    "narrower lens": ("crop=iw*0.7:ih*0.7,hflip", 22),
    "portrait": ("crop='min(iw*0.7,ih*0.6)':ih", 22),
    "no ground": ("crop=iw*0.8:ih*0.65:iw*0.1:0", 22),
    "night": ("lutyuv=y='16+175*pow(max(val-16,0)/219,2.6)',tmix=2,noise=c0s=5:c0f=t", 30),
    "180 rows": ("scale=-2:180", 30),
    "dropped frames": ("fps=24", 22),
}


def main(folders: list[Path], bundle: Path | None = None) -> None:
    expected = {clip: label for folder in folders for clip, label in labelled_clips(folder).items() if label != OTHER}
    by_alteration: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    with tempfile.TemporaryDirectory() as folder:
        for clip, label in expected.items():
            for name, copy in _altered(clip, Path(folder)).items():
                seconds = seconds_by_label(segments_of(copy, bundle))
                by_alteration[name][label].update(seconds)
                by_alteration["all"][label].update(seconds)
    for name in (*_ALTERATIONS, "all"):
        print(f"{name}: {_described(by_alteration[name])}")


def _altered(clip: Path, folder: Path) -> dict[str, Path]:
    copies = {name: folder / f"{name}.mp4" for name in _ALTERATIONS}
    outputs: list[object] = []
    for name, (filters, quality) in _ALTERATIONS.items():
        outputs += ["-vf", f"{filters},crop=trunc(iw/2)*2:trunc(ih/2)*2", "-an", "-pix_fmt", "yuv420p"]
        outputs += ["-threads", 1, "-preset", "superfast", "-crf", quality, copies[name]]
    ffmpeg("-t", _FIRST_S, "-i", clip, *outputs)
    return copies


def _described(seconds: dict[str, Counter[str]]) -> str:
    """`seconds` has, for each true label, the time under each given one."""
    right = {label: given[label] / given.total() for label, given in sorted(seconds.items())}
    mean_right = sum(right.values()) / len(seconds)
    mean_unknown = sum(given[UNKNOWN] / given.total() for given in seconds.values()) / len(seconds)
    each = ", ".join(f"{label} {share:.0%}" for label, share in right.items())
    return f"{each}; mean {mean_right:.1%} right, {1 - mean_right - mean_unknown:.1%} wrong, {mean_unknown:.1%} unknown"


if __name__ == "__main__":
    typer.run(main)
