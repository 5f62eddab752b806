"""A burst in an unbounded composite, beside Devito on 100 × 100 cells of 16 × 16 pixels.

nlk gives displacement and stress at 256 × 256 points, at the last time, on the same pixels. Its
kernel is learned beforehand. Devito's time is scaled from a hundred steps, and its grid does not
grow when the waves leave it.
"""

import numpy as np
from bulk_cells import EPOXY, STEEL, make_disc_labels
from peer_process import call_peer
from timing import format_duration, measure_seconds, print_table

import nlk

HEADER = ["Physics", "Cells travelled", "Devito", "TwoScale", "Ratio", "Kernel", "Ratio"]
CELL_COUNT = 100
PIXEL_COUNT = 16
CELL_SIZE = 1e-3
POINT_COUNT = 256  # along each axis
TRAVELLED_CELL_COUNTS = (50, 200)  # by the fastest long wave, after the middle of the burst
BURST_OMEGA_RATIO = 0.5  # to the band edge
BURST_WIDTH = 6.0  # the envelope's standard deviation, in radians of the carrier
BURST_DELAY = 4.5 * BURST_WIDTH


def make_burst_experiment(cell, cell_count):
    """Return a Gaussian force at the centre of `cell_count`² cells."""
    omega = BURST_OMEGA_RATIO * cell.band_edge

    def compute_profile(x):
        envelope = np.exp(-(x[:, 0] ** 2 + x[:, 1] ** 2) / (2 * (1.5 * CELL_SIZE) ** 2))
        return np.outer(envelope, np.eye(cell.component_count)[0])

    def compute_signal(t):
        return np.sin(omega * t) * np.exp(-(((omega * t - BURST_DELAY) / BURST_WIDTH) ** 2) / 2)

    domain = [(-cell_count * CELL_SIZE / 2, cell_count * CELL_SIZE / 2)] * 2
    return nlk.BulkExperiment(domain, [nlk.Source(compute_profile, compute_signal)])


def compute_last_time(cell, travelled_cell_count):
    """Return when the middle of the burst has crossed that many cells at the long-wave speed."""
    speed = np.sqrt(cell.effective_stiffness[0, 0, 0, 0] / cell.density)
    delay = BURST_DELAY / (BURST_OMEGA_RATIO * cell.band_edge)
    return delay + travelled_cell_count * CELL_SIZE / speed


def list_points(experiment):
    """Return a grid over the domain."""
    axis = np.linspace(*experiment.domain[0], POINT_COUNT)
    return np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)


def measure_run(medium, experiment, last_time):
    """Return the seconds that `simulate` takes."""
    points = list_points(experiment)
    fields = ("displacement", "stress")
    return measure_seconds(
        lambda: nlk.simulate(medium, experiment, last_time, points, fields=fields)
    )


def generate_rows():
    """Yield one row for each physics and last time."""
    labels = make_disc_labels(PIXEL_COUNT)
    properties = [(m.shear_modulus, m.longitudinal_modulus, m.density) for m in (EPOXY, STEEL)]
    pixels = dict(zip(("shear", "longitudinal", "density"), np.transpose(properties)[:, labels]))
    for physics, name in {"antiplane": "Antiplane shear", "elastic": "Plane strain"}.items():
        cell = nlk.UnitCell(labels, [EPOXY, STEEL], CELL_SIZE, physics, refinement=1)
        kernel = nlk.learn(cell)
        experiment = make_burst_experiment(cell, CELL_COUNT)
        grid = {"cell_count": CELL_COUNT, "pixel_size": CELL_SIZE / PIXEL_COUNT}
        step_seconds, step = call_peer(
            "peer_bulk", "measure_step", physics=physics, **grid, **pixels
        )
        for travelled_cell_count in TRAVELLED_CELL_COUNTS:
            last_time = compute_last_time(cell, travelled_cell_count)
            peer_seconds = step_seconds * last_time / step
            row = [name, str(travelled_cell_count), format_duration(peer_seconds)]
            for medium in (nlk.TwoScale(kernel, cell), kernel):
                seconds = measure_run(medium, experiment, last_time)
                row += [format_duration(seconds), f"{peer_seconds / seconds:.0f}"]
            yield row


if __name__ == "__main__":
    print_table(HEADER, generate_rows())
