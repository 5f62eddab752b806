"""`Kernel.save` and `Kernel.load`, for the current file version and for version 1."""

import json
import os
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

import nlk

# Users hold files like this one: never change it.
VERSION_1 = Path(__file__).with_name("kernel_version_1.json")
BAND = ((1e5, 3.5), (1.5e6, np.inf))
REPORT = nlk.Report("four gauges", 1.5e6, 0.004, "group velocity", 1e-3, True, 1e5, BAND)
FULL_REPORT = replace(
    REPORT,
    mesh_error=0.01,
    loss=2.5,
    coefficients=(1.5, -0.25),
    limited_by="the given mesh",
    adjustments=("first", "second"),
    interior_error=0.75,
)
KERNEL = nlk.Kernel(2e-3, [1e16, -5e14], 2500, [2e8, 0], REPORT)


def test_a_version_1_file_still_loads():
    assert nlk.Kernel.load(VERSION_1) == KERNEL


def test_version_1_report_keeps_every_field_and_gains_its_cause(tmp_path):
    content = json.loads(VERSION_1.read_text())
    content["report"]["measure"] += ", limited by gauges or records that disagree on the speed"
    (tmp_path / "old.json").write_text(json.dumps(content))
    kernel = nlk.Kernel.load(tmp_path / "old.json")
    assert kernel.report.limited_by == "noise in the data"
    kernel.save(tmp_path / "new.json")
    saved = json.loads((tmp_path / "new.json").read_text())
    assert saved["version"] == 2 and saved["report"].items() >= content["report"].items()


@pytest.mark.parametrize(
    "report",
    [
        None,
        REPORT,
        FULL_REPORT,
        nlk.Report('µ "x"\n', np.float64(1 / 3), np.float32(0.1), "", 1, np.False_),
    ],
)
def test_kernel_json_round_trip_is_exact(tmp_path, report):
    weights, damping = np.random.default_rng(0).normal(size=(2, 9))
    kernel = nlk.Kernel(1e-3 / 3, 1e16 * weights, 7800 / 7, damping, report)
    kernel.save(tmp_path / "kernel.json")
    loaded = nlk.Kernel.load(str(tmp_path / "kernel.json"))
    assert loaded == kernel
    assert hash(loaded) == hash(kernel)


def test_file_is_strict_json_with_equation_and_time_step(tmp_path):
    KERNEL.save(tmp_path / "kernel.json")
    content = json.loads((tmp_path / "kernel.json").read_text(), parse_constant=pytest.fail)
    assert content["stable_time_step"] == pytest.approx(2 / np.sqrt(4 * 1e16 / 2500))
    assert content["weights"] == [1e16, -5e14]
    assert "weights[q-1] * (u[i+q] - 2 u[i] + u[i-q])" in content["equation"]
    assert set(content["report"]) == {field.name for field in fields(nlk.Report)}


def test_failed_save_leaves_the_existing_file_intact(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError("no space left")

    path = tmp_path / "kernel.json"
    KERNEL.save(path)
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="no space"):
        nlk.Kernel(1, [1], 1).save(path)
    assert nlk.Kernel.load(path) == KERNEL
    assert list(tmp_path.iterdir()) == [path]


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"no directory .*absent"):
        KERNEL.save(tmp_path / "absent" / "kernel.json")
    with pytest.raises(ValueError, match="is a directory"):
        KERNEL.save(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 99', "version 99, newer .* upgrade"),
        ('"version": 1', '"version": "1"', "version"),
        ('"nlk kernel"', '"mesh"', "format"),
        ('"damping": [', '"dumping": [', "missing required field `damping`"),
        ('"report"', '"retort"', "missing required field `report`"),
        ("[1e16, -5e14]", "[1e16]", "1 weights for 2 bonds"),
        ("[1e16, -5e14]", "[1e16, null]", "weights"),
        ("[1e16, -5e14]", "[1e16, NaN]", "weights"),
        ("0.002", "true", "spacing"),
        ("2500.0", "-2500.0", "density"),
        ("[100000.0, 3.5]", "7", "damaged"),
        ('"error": 0.004', '"error": "small"', "error"),
        ("  }\n}", "", "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, old, new, cause):
    (tmp_path / "bad.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=rf"bad\.json.*{cause}"):
        nlk.Kernel.load(tmp_path / "bad.json")


def test_report_prints_optional_fields_only_when_set():
    for expected in "0.01", "2.5", "1.5, -0.25", "the given mesh", "first; second", "0.75":
        assert expected in str(FULL_REPORT)
    assert len(str(replace(REPORT, noise_limited=False, limited_by="")).splitlines()) == 3
