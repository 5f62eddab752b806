"""The time of `learn` from an image, and the cost of a kernel on a million cells."""

import time

from bulk_cells import EPOXY, STEEL, make_disc_labels
from bulk_waves import CELL_SIZE, compute_last_time, list_points, make_burst_experiment
from timing import format_duration, measure_megabytes, print_table

import nlk

HEADER = ["Task", "Time", "Result"]
CELL_COUNT = 1000  # along each axis


def generate_rows():
    """Yield a row for each task, run once."""
    for pixel_count, dimension, tolerance in ((12, 3, 1e-2), (32, 2, 1e-3)):
        start = time.perf_counter()
        cell = nlk.UnitCell(make_disc_labels(pixel_count, dimension), [EPOXY, STEEL], CELL_SIZE)
        kernel = nlk.learn(cell, tolerance=tolerance)
        yield [
            f"`learn`, steel in epoxy, {' × '.join([str(pixel_count)] * dimension)} pixels",
            format_duration(time.perf_counter() - start),
            f"error {kernel.report.error:.1e}, horizon {kernel.horizon / CELL_SIZE:.2g} cells, "
            f"mesh error {kernel.report.mesh_error:.1%}",
        ]
    experiment = make_burst_experiment(cell, CELL_COUNT)
    arguments = kernel, experiment, compute_last_time(cell, CELL_COUNT / 2), list_points(experiment)
    start = time.perf_counter()
    megabytes = measure_megabytes(lambda: nlk.simulate(*arguments))
    yield [
        f"A burst across {CELL_COUNT:,} × {CELL_COUNT:,} cells of that kernel, in plane strain",
        format_duration(time.perf_counter() - start),
        f"peak memory {megabytes:.0f} MB",
    ]


if __name__ == "__main__":
    print_table(HEADER, generate_rows())
