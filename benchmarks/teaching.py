"""Teaches the starter model `cooking` from six of nine clips, and sees what it finds and what that costs."""

import random
import tempfile
from pathlib import Path

import typer

from benchmarks.clips import labelled_clips, main_label, recalls
from benchmarks.processes import command, measure


def main(clips: Path, splits: int = 3) -> None:
    """Each split holds out another three clips."""
    cooking = random.Random(0).sample(sorted((clips / "cooking").iterdir()), 9)
    others = {clip: label for clip, label in labelled_clips(clips).items() if clip not in cooking}
    before = recalls(others, {clip: main_label(clip) for clip in others})["mean"]
    for held_out in (cooking[3 * split : 3 * split + 3] for split in range(splits)):
        with tempfile.TemporaryDirectory() as name:
            data, run, bundle = (Path(name, folder) for folder in ("data", "run", "bundle"))
            (data / "cooking").mkdir(parents=True)
            for clip in set(cooking) - set(held_out):
                (data / "cooking" / clip.name).symlink_to(clip.resolve())
            train = ["env", f"XDG_CACHE_HOME={name}", *command("edge-train", "activity", data, "--out", run)]
            measure("edge-train activity", train)
            measure("edge-export", command("edge-export", "--detector", "none", "--activity", run, "--out", bundle))
            found = [main_label(clip, bundle) for clip in held_out].count("cooking")
            given = {clip: main_label(clip, bundle) for clip in others}
        print(f"{found} of 3 found; old labels {before:.1f}% before, {recalls(others, given)['mean']:.1f}% after")
        print("Now cooking:", ", ".join(clip.stem for clip, label in given.items() if label == "cooking") or "none")


if __name__ == "__main__":
    typer.run(main)
