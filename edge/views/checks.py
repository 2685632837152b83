"""What a segment must satisfy, beyond its type, to have a place on a timeline."""

from edge.messages import Segment

_YEARS = range(1900, 9000)
_LONGEST_S = 10 * 366 * 86400


def check_segment(segment: Segment) -> None:
    """A time that no browser can format would otherwise spoil the export of every rig."""
    if segment.end_s < segment.start_s:
        raise ValueError("the segment ends before it starts")
    if segment.end_s - segment.start_s > _LONGEST_S or not (
        segment.start.year in _YEARS and segment.end.year in _YEARS
    ):
        raise ValueError(f"the segment lasts over ten years, or lies outside {_YEARS[0]} to {_YEARS[-1]}")
