"""Each reader of users' files, given a sound file with random damage, returns a result or one clear error."""

import contextlib
import json
import struct

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge.bundle import MANIFEST, STARTER, load_bundle
from edge.config import load_settings
from edge.errors import EdgeError
from edge.service.install import TEMPLATES
from tests.training.detector.test_datasets import COCO, FORMATS, VOC
from tests.training.detector.test_network import SMALL_CFG
from training.activity.dataset import find_intervals
from training.detector.cfg import read_cfg, read_names
from training.detector.datasets import read_dataset
from training.detector.network import Darknet
from training.detector.weights import load_weights

ELAN = """<ANNOTATION_DOCUMENT><TIME_ORDER><TIME_SLOT TIME_SLOT_ID="a" TIME_VALUE="0"/>
<TIME_SLOT TIME_SLOT_ID="b" TIME_VALUE="9000"/></TIME_ORDER><TIER TIER_ID="Event"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="1" TIME_SLOT_REF1="a" TIME_SLOT_REF2="b"><ANNOTATION_VALUE>Walking
</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""
READERS = {
    "net.cfg": (SMALL_CFG, lambda path: Darknet(read_cfg(path))),
    "net.names": ("cup\ntable\n", read_names),
    "net.weights": (
        struct.pack("<iiiq", 0, 2, 0, 0) + np.ones(494, "<f4").tobytes(),
        lambda path: load_weights(Darknet(read_cfg(path.with_name("sound.cfg"))), path),
    ),
    "boxes.json": (json.dumps(COCO), read_dataset),
    "a.xml": (VOC, read_dataset),
    "boxes.csv": (FORMATS["csv"]["boxes.csv"], read_dataset),
    "a.txt": ("0 0.3 0.35 0.4 0.5\n", lambda path: read_dataset(path.parent)),
    "a.csv": ("video,start,end,label\na.mp4,0,1:05,walking\n", find_intervals),
    "a.eaf": (ELAN, find_intervals),
    "rig.toml": ((TEMPLATES / "config.toml").read_text(), load_settings),
    MANIFEST: ((STARTER / MANIFEST).read_text(), lambda path: load_bundle(path.parent)),
}
SPLINTERS = st.one_of(
    st.binary(max_size=4),
    st.sampled_from(
        [
            b"-1",
            b"0",
            b"nan",
            b"1e999",
            b"9" * 30,
            b"9" * 5000,
            b"\n",
            b",",
            b'"',
            b"=",
            b"[",
            b"/",
            b"~x",
            b"\0",
            b"*",
            b":",
        ]
    ),
)


@pytest.mark.parametrize("name", READERS)
@settings(derandomize=True, deadline=None, max_examples=150, database=None, suppress_health_check=list(HealthCheck))
@given(damage=st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 8), SPLINTERS), max_size=3))
def test_a_result_or_one_clear_error(tmp_path, name, damage):
    if not (tmp_path / "a.mp4").exists():
        (tmp_path / "a.mp4").touch()
        (tmp_path / "sound.cfg").write_text(SMALL_CFG)
        (tmp_path / "classes.txt").write_text("cup")
        cv2.imwrite(str(tmp_path / "a.jpg"), np.zeros((9, 9), np.uint8))
        for model in STARTER.glob("*.onnx"):
            (tmp_path / model.name).symlink_to(model)
    sound, read = READERS[name]
    content = bytearray(sound.encode() if isinstance(sound, str) else sound)
    for place, length, splinter in damage:
        start = place % (len(content) + 1)
        content[start : start + length] = splinter
    (tmp_path / name).write_bytes(content)
    with contextlib.suppress(EdgeError) if damage else contextlib.nullcontext():
        assert read(tmp_path / name) is not None
