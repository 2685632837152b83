from dataclasses import replace

import numpy as np
import pytest

from edge.activity.scoring import block_scores
from edge.activity.stacking import Block, Stacker
from edge.activity.timeline import Current, Timeline
from edge.bundle.activity import ActivitySpec, Decoding, Odds, Output
from edge.core.blocks import Compressed
from edge.core.span import Span
from tests.activity.test_blocks import field

SPEC = ActivitySpec(labels=list("abcd"), precision="int8", scaling=Compressed())
STILL = Block(np.zeros((60, 2, 32, 32), np.float32), None, 60)
GROUPED = ActivitySpec(
    labels=["still", "moving"],
    outputs=[Output(label=0), Output(label=1), Output(label=None), Output(label=0, detail="cooking")],
    precision="int8",
    scaling=Compressed(),
)


def decode(blocks, decoder="quick", spec=SPEC):
    """One letter for each block, which scores 0.85 for that label."""
    timeline, findings = Timeline(spec, 0.0, decoder), []
    for index, letter in enumerate(blocks):
        scores = np.array([0.85 if label == letter else 0.05 for label in SPEC.labels] + [0] * 4)
        findings += timeline.push_scores(scores, 60 + 30 * index)
    findings += timeline.close(2 * len(blocks) + 2)
    segments = [(found.label, found.start_s, found.end_s) for found in findings if isinstance(found, Span)]
    return segments, [found.span for found in findings if isinstance(found, Current)]


@pytest.mark.parametrize(
    ("blocks", "segments"),
    [
        ("", [("unknown", 0, 2)]),
        ("a", [("a", 0, 4)]),
        ("baaaaaaa", [("a", 0, 18)]),
        ("a" * 10 + "b" * 10, [("a", 0, 21), ("b", 21, 42)]),
        ("a" * 10 + "bb" + "a" * 10, [("a", 0, 46)]),
        ("a" * 10 + "b" * 6 + "a" * 10, [("a", 0, 21), ("b", 21, 33), ("a", 33, 54)]),
        ("a" * 10 + "bbcbbbbb", [("a", 0, 21), ("b", 21, 38)]),
        ("a" * 10 + "bbbb", [("a", 0, 21), ("b", 21, 30)]),
    ],
    ids=["too short", "one block", "bad start", "change", "blip", "12 s", "noisy change", "change at the end"],
)
def test_segments(blocks, segments):
    assert decode(blocks)[0] == segments


def test_a_label_that_needs_caution_gets_no_brief_segment_and_a_long_one_begins_on_time():
    spec = SPEC.model_copy(update={"decoding": Decoding(caution={1: 2})})
    segments, _ = decode("a" * 10 + "b" * 6 + "a" * 10 + "c" * 6 + "b" * 12, spec=spec)
    assert segments == [("a", 0, 53), ("c", 53, 65), ("b", 65, 90)]


def test_the_papers_window_swallows_a_short_activity_and_places_a_long_one():
    assert decode("a" * 30 + "b" * 6 + "a" * 30, "paper")[0] == [("a", 0, 134)]
    assert decode("a" * 30 + "b" * 30, "paper")[0] == [("a", 0, 61), ("b", 61, 122)]


def test_the_current_activity_changes_after_two_blocks_and_says_since_when():
    currents = decode("a" * 10 + "b" * 100)[1]
    assert [(now.label, now.start_s, now.end_s) for now in (currents[10], currents[11], currents[-1])] == [
        ("a", 0, 24),
        ("b", 21, 26),
        ("b", 21, 222),
    ]


@pytest.mark.parametrize(
    ("old", "new", "blocks"),
    [(0.01, 0.97, 1), (0.05, 0.85, 2), (0.2, 0.75, 5), (0.42, 0.52, None)],
    ids=["ruled out", "unlikely", "trailing", "close"],
)
def test_odds_change_the_current_activity_as_soon_as_the_old_label_is_ruled_out(old, new, blocks):
    decoding = Decoding(drift=0.15, quick_lead=1.9, quick_odds=Odds(needed=8, toll=4))
    timeline = Timeline(SPEC.model_copy(update={"decoding": decoding}), 0.0)
    labels = [
        list(timeline.push_scores(np.pad(scores, (0, 6)), 60 + 30 * index))[-1].span.label
        for index, scores in enumerate([(0.9, 0.05)] * 10 + [(old, new)] * 20)
    ]
    assert (labels.index("b") - 9 if "b" in labels else None) == blocks


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("decoder", ["quick", "paper"])
def test_segments_tile_the_run_whatever_the_scores(seed, decoder):
    rng = np.random.default_rng(seed)
    blocks = "".join("abcd"[rng.integers(4)] * int(rng.integers(1, 14)) for _ in range(30))
    labels, starts, ends = zip(*decode(blocks, decoder)[0], strict=True)
    assert (0, *ends) == (*starts, 2 * len(blocks) + 2) and all(np.less(starts, ends))
    assert all(np.not_equal(labels[1:], labels[:-1]))


@pytest.mark.parametrize("answer", [[0.25] * 4, [np.nan] * 4])
def test_flat_or_broken_scores_are_unknown(answer):
    (current,) = Timeline(SPEC, 0.0).push_scores(block_scores(STILL, SPEC, lambda _: np.array(answer)), 60)
    assert (current.span.label, current.span.reason) == ("unknown", "unsure")
    assert np.isfinite(list(current.scores.values())).all()


def segments_from(answers, spec):
    timeline, findings = Timeline(spec, 0.0), []
    for index, answer in enumerate(answers):
        findings += timeline.push_scores(block_scores(STILL, spec, lambda _, a=answer: np.array(a)), 60 + 30 * index)
    return [found for found in (*findings, *timeline.close(2 * len(answers) + 2)) if isinstance(found, Span)]


def test_a_finer_label_adds_to_its_group_and_gets_its_seconds():
    cooking, resting, moving = [0.25, 0.4, 0, 0.35], [0.9, 0, 0, 0.1], [0, 1, 0, 0]
    first, second = segments_from([resting] * 5 + [cooking] * 15 + [moving] * 10, GROUPED)
    assert (first.label, first.end_s, first.detail) == ("still", 41, {"cooking": 30.75})
    assert first.confidence == pytest.approx(0.7) and (second.label, second.detail) == ("moving", None)


def test_unfamiliar_motion_is_unknown():
    (segment,) = segments_from([[0.1, 0.2, 0.7, 0]] * 4, GROUPED)
    assert (segment.label, segment.reason) == ("unknown", "unfamiliar")


@pytest.mark.parametrize(("ticks", "label"), [(1, "a"), (2, "unknown"), (3, "unknown")])
def test_a_slow_camera_needs_a_higher_score(ticks, label):
    spec, stacker = SPEC.model_copy(update={"decoding": Decoding(least_slow_score=0.7)}), Stacker()
    flows = (replace(field(), sharpness=5 + number / 100) for number in range(60 // ticks))
    (block,) = (block for flow in flows for block in stacker.push(flow, ticks))
    scores = block_scores(block, spec, lambda _: np.array([0.6, 0.2, 0.1, 0.1]))
    assert next(Timeline(spec, 0.0).push_scores(scores, 60)).span.label == label


@pytest.mark.parametrize(("drift", "labels"), [(0.05, ["a", "b", "a"]), (0.15, ["a"])])
def test_a_run_of_close_calls_changes_nothing(drift, labels):
    spec = SPEC.model_copy(update={"decoding": Decoding(drift=drift)})
    answers = [[1, 0, 0, 0]] * 10 + [[0.4, 0.6, 0, 0]] * 28 + [[1, 0, 0, 0]] * 10
    assert [segment.label for segment in segments_from(answers, spec)] == labels


@pytest.mark.parametrize(("opening_lead", "labels"), [(None, ["a", "b"]), (1.3, ["b"])])
def test_a_first_label_that_barely_led_gets_no_segment(opening_lead, labels):
    spec = SPEC.model_copy(update={"decoding": Decoding(opening_lead=opening_lead)})
    answers = [[0.55, 0.45, 0, 0]] * 5 + [[0, 1, 0, 0]] * 10
    assert [segment.label for segment in segments_from(answers, spec)] == labels
