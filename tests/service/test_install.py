import os
import re
import subprocess

import pytest

from edge.bundle import load_bundle
from edge.config import load_settings
from edge.service.install import in_sandbox, unit_text
from tests.support import command, needs_program, refusal, succeeds


@pytest.fixture
def root(tmp_path):
    needs_program("systemd-sysusers")
    (tmp_path / "root/etc").mkdir(parents=True)
    return tmp_path / "root"


def test_an_image_gets_user_unit_configuration_and_bundle_and_keeps_an_edited_configuration(root, tiny_bundle):
    (root / "etc/nv_tegra_release").touch()
    source = 'gst:v4l2src name="a\\b"'
    succeeds(
        "edge", "install", "--root", root, "--bundle", tiny_bundle, "--source", source, "--mqtt", "mqtts://me:pw@hub"
    )
    config = root / "etc/wearable-edge/config.toml"
    settings = load_settings(config)
    assert (settings.source, settings.mqtt.url, settings.backend) == (source, "mqtts://me:pw@hub", "cuda")
    assert config.stat().st_mode & 0o007 == 0
    assert re.search(r"video:.*wearable-edge\nrender:.*wearable-edge", (root / "etc/group").read_text())
    assert (root / "etc/systemd/system/multi-user.target.wants/wearable-edge.service").is_symlink()

    config.write_text(edited := config.read_text().replace("# detect_fps = 5", "detect_fps = 2"))
    succeeds("edge", "install", "--root", root)
    assert config.read_text() == edited
    assert load_bundle(root / settings.bundle.relative_to("/")).hash == load_bundle(tiny_bundle).hash


def test_a_dry_run_or_a_bad_bundle_changes_nothing(root):
    assert (
        "Would: Write /etc/systemd/system/wearable-edge.service"
        in succeeds("edge", "install", "--root", root, "--dry-run").stderr
    )
    assert "is not a bundle" in refusal("edge", "install", "--root", root, "--bundle", root)
    assert "is not a source" in refusal("edge", "install", "--root", root, "--source", "csi://x")
    assert list(root.rglob("*")) == [root / "etc"]


def test_systemd_accepts_the_unit_and_scores_it_3_or_lower(tmp_path):
    unit, analyze = tmp_path / "wearable-edge.service", needs_program("systemd-analyze")
    unit.write_text(unit_text())
    verified = subprocess.run([analyze, "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, verified.stderr) == (0, "")
    subprocess.run([analyze, "security", "--offline=true", "--threshold=30", unit], check=True, capture_output=True)


def test_the_doctor_runs_under_the_units_own_restrictions():
    arguments = in_sandbox(unit_text(), "doctor")
    assert {"--property=User=wearable-edge", "--property=ProtectSystem=strict"} <= set(arguments)
    assert not any("Watchdog" in argument or "ExecStart" in argument for argument in arguments)


def test_the_journal_gets_priorities(tmp_path):
    with (tmp_path / "journal").open("w") as journal:
        stream = os.fstat(journal.fileno())
        environment = {**os.environ, "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        subprocess.run(command("edge", "run", "gone.mp4"), stderr=journal, env=environment)
    assert (tmp_path / "journal").read_text().startswith("<3>gone.mp4 does not exist")
