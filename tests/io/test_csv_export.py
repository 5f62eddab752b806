import os

import numpy as np
import pytest

import nlk


@pytest.mark.parametrize("shape", [(1, 1), (300, 2), (7, 400)])
def test_a_written_record_reads_back_exactly(tmp_path, shape):
    rng = np.random.default_rng(1)
    fields = rng.normal(size=(4, *shape)) * 10.0 ** rng.integers(-20, 20, (4, *shape))
    record = nlk.Record(1e-5 * rng.normal(size=shape[0]), 1e-4 * rng.normal(size=shape[1]), *fields)
    nlk.write_record(record, tmp_path / "record.csv")
    back = nlk.read_record(tmp_path / "record.csv")
    for name in ("times", "points", *record.fields):
        assert np.array_equal(getattr(back, name), getattr(record, name))


def test_a_written_record_with_repeated_points_reads_back(tmp_path):
    nlk.write_record(nlk.Record([0], [-0.0, 0, 1, 1], [[1, 1, 2, 2]]), tmp_path / "record.csv")
    assert nlk.read_record(tmp_path / "record.csv").points.tolist() == [0, 0, 1, 1]


def test_a_kernel_table_holds_the_whole_lattice(tmp_path):
    nlk.write_kernel(nlk.Kernel(0.5, [8, -1 / 3], 3, [0.25, 0]), tmp_path / "kernel.csv")
    table = np.genfromtxt(tmp_path / "kernel.csv", delimiter=",", names=True)
    assert table.dtype.names == ("bond", "length", "K", "weight", "damping", "spacing", "density")
    assert table.tolist() == [(1, 0.5, 16, 8, 0.25, 0.5, 3), (2, 1, -2 / 3, -1 / 3, 0, 0.5, 3)]


def test_an_interrupted_export_leaves_the_old_file_whole(write_file, monkeypatch):
    def raise_interrupt(descriptor):
        raise KeyboardInterrupt

    path = write_file("old")
    monkeypatch.setattr(os, "fsync", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        nlk.write_record(nlk.Record([0], [0], [[1]]), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
