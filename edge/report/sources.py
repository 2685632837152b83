"""Fills an index from JSON Lines, and from recordings by running the pipeline on them."""

import logging
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from edge.capture.photos import VIDEO_SUFFIXES
from edge.capture.recordings import find_recordings
from edge.clock import Epoch
from edge.config import Settings
from edge.errors import EdgeError, first_problem
from edge.messages import MESSAGE, Message, Segment
from edge.report.index import Index
from edge.views.checks import check_segment

log = logging.getLogger(__name__)

MAX_LINE_LENGTH = 1_000_000
_EXPECTED = "Give videos, or the JSON Lines that `edge run --jsonl` or `edge outbox export` wrote."


def read_sources(paths: list[Path], settings: Settings) -> Index:
    index = Index()
    recordings = [path for path in paths if path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES]
    # Everything is checked before the first recording is analysed, which may take an hour.
    starts = {path: find_recordings(path)[0].start() for path in recordings}
    for path in paths:
        if path not in starts:
            for message in _read_json_lines(path):
                index.send([message])
    ends: dict[Epoch, datetime] = {}
    for path, start in starts.items():
        # Some cameras give every chapter of a recording the time of the first.
        _analyse(path, ends.get(start, settings.start_time), settings, index)
        ends[start] = next(reversed(index.segments.values())).end
    if not index.segments:
        raise EdgeError(f"There are no activity segments in {', '.join(map(str, paths))}. {_EXPECTED}")
    return index


def _analyse(path: Path, start_time: datetime | None, settings: Settings, index: Index) -> None:
    from edge.app import run

    # A rig's configuration may be reused for its bundle and rates, but a report publishes nothing.
    offline = settings.mqtt.model_copy(update={"url": None})
    private = {"mqtt": offline, "jsonl": None, "record_flow": None, "realtime": False}
    run(settings.model_copy(update={**private, "source": str(path), "start_time": start_time}), [index])


def _read_json_lines(path: Path) -> Iterator[Message]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), start=1):
                if line.strip() and (message := _parse(line, f"{path}, line {number}")):
                    yield message
    except UnicodeDecodeError as error:
        raise EdgeError(f"{path} is neither a known kind of video nor UTF-8 text. {_EXPECTED}") from error


def _parse(line: str, where: str) -> Message | None:
    if len(line) > MAX_LINE_LENGTH:
        raise EdgeError(f"{where} is longer than {MAX_LINE_LENGTH:,} characters. {_EXPECTED}")
    try:
        message = MESSAGE.validate_json(line.strip())
        if isinstance(message, Segment):
            check_segment(message)
    except ValidationError as error:
        problem = first_problem(error)
        # A power cut leaves half a line, and the rig carries on below it.
        if line.startswith('{"') and "EOF while parsing" in problem:
            log.warning("%s is cut short, and is left out", where)
            return None
        raise EdgeError(f"{where} is not a message ({problem:.200}). {_EXPECTED}") from error
    except ValueError as error:
        raise EdgeError(f"{where}: {error}. Correct or remove the line.") from error
    return message
