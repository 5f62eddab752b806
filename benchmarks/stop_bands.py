"""The first four stop bands of many cells, beside a plain NumPy scan with bisection."""

import numpy as np
from timing import format_duration, measure_seconds, print_table

import nlk

HEADER = ["Cells", "nlk", "NumPy scan", "Ratio", "Cells in which the scan skips a gap"]

GAP_COUNT = 4
SCAN_POINT_COUNT = 2000
BISECTION_COUNT = 30  # from the scan's step to a relative error of 1e-12


def scan_stop_bands(columns):
    """Return the edges at which the half trace of the transfer matrix crosses ±1."""
    thickness, modulus, density = columns
    travel_time = thickness * np.sqrt(density / modulus)
    impedance = np.sqrt(density * modulus)

    def is_in_gap(omega):
        a, b, c, d = 1, 0, 0, 1
        for time, z in zip(travel_time, impedance):
            cosine = np.cos(omega * time)
            sine = np.sin(omega * time)
            a, c = cosine * a + sine / z * c, cosine * c - sine * z * a
            b, d = cosine * b + sine / z * d, cosine * d - sine * z * b
        return np.abs(a + d) > 2

    omega = np.linspace(0, (GAP_COUNT + 2) * np.pi / travel_time.sum(), SCAN_POINT_COUNT)
    states = is_in_gap(omega)
    indices = np.flatnonzero(np.diff(states))[: 2 * GAP_COUNT]
    low = omega[indices]
    step = omega[1]
    for _ in range(BISECTION_COUNT):
        step /= 2
        low = low + step * (is_in_gap(low + step) == states[indices])
    return low


def find_stop_bands(columns):
    """Return the same edges from nlk, the making of the bar included."""
    return nlk.Bar.periodic(list(map(nlk.Layer, *columns))).find_stop_bands(GAP_COUNT).ravel()


def generate_rows():
    """Yield the table's rows."""
    rng = np.random.default_rng(0)
    for cell_count, layer_count in ((1000, 2), (1000, 5), (100, 50)):
        shape = (cell_count, layer_count)
        thickness = rng.uniform(3e-4, 1e-3, shape)
        cells = np.stack(
            [thickness, 10 ** rng.uniform(9, 11, shape), rng.uniform(1e3, 8e3, shape)], 1
        )
        pairs = [(find_stop_bands(cell), scan_stop_bands(cell)) for cell in cells]
        skipped = sum(a.shape != b.shape or not np.allclose(a, b, rtol=1e-9) for a, b in pairs)
        seconds, peer_seconds = (
            measure_seconds(lambda function=function, cells=cells: list(map(function, cells)))
            for function in (find_stop_bands, scan_stop_bands)
        )
        yield [
            f"{cell_count:,} of {layer_count} layers",
            format_duration(seconds),
            format_duration(peer_seconds),
            f"{peer_seconds / seconds:.1f}",
            str(skipped),
        ]


if __name__ == "__main__":
    print_table(HEADER, generate_rows())
