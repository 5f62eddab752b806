"""Kernels and records as CSV, with every digit kept."""

import numpy as np

from nlk.atomic_file import FilePath, open_atomic
from nlk.experiments.record import Record
from nlk.io.sources import is_workbook
from nlk.media.kernel import Kernel
from nlk.progress import split_into_chunks, track_progress
from nlk.validation import Array


def write_kernel(kernel: Kernel, path: FilePath) -> None:
    """Write a kernel as CSV, one row to a bond, in the kernel's own units.

    The columns are the bond q, its length qh, K [force/length⁵], the weight K·h, the damping
    [force·time/length⁴], and the spacing and density, which are the same in every row.
    """
    if not isinstance(kernel, Kernel):
        raise ValueError(f"write_kernel takes a Kernel and then a path, got {kernel!r:.60}")
    columns = {
        "bond": np.arange(1, kernel.bonds + 1),
        "length": kernel.bond_lengths,
        "K": kernel.values,
        "weight": kernel.weights,
        "damping": kernel.damping,
        "spacing": np.full(kernel.bonds, kernel.spacing),
        "density": np.full(kernel.bonds, kernel.density),
    }
    _write_csv(path, list(columns), list(columns.values()))


def write_record(record: Record, path: FilePath) -> None:
    """Write a record's fields as CSV that `read_record` reads back, in the record's own units."""
    if not isinstance(record, Record):
        raise ValueError(f"write_record takes a Record and then a path, got {record!r:.60}")
    if record.points.ndim > 1:
        raise ValueError(
            f"write_record takes a record in one dimension, got points of shape "
            f"{record.points.shape}; save its arrays with numpy.savez"
        )
    headers = [f"{name} at x={x!r}" for name in record.fields for x in record.points.tolist()]
    _write_csv(path, ["time", *headers], [record.times, *record.fields.values()])


def _write_csv(path: FilePath, headers: list[str], blocks: list[Array]) -> None:
    """Write `blocks`, each `[row]` or `[row, column]`, side by side under `headers`."""
    if is_workbook(path):
        raise ValueError(f"cannot write {path}: the export is CSV; end the name in .csv")
    with open_atomic(path) as file:
        print(",".join(headers), file=file)
        for part in track_progress(split_into_chunks(len(blocks[0]), len(headers)), "writing"):
            rows = np.column_stack([block[part] for block in blocks]).tolist()
            file.writelines(",".join(map(repr, row)) + "\n" for row in rows)
