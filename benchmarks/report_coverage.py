"""How often `report.error` covers the true error over the reported band, for each source.

Run alone, it takes the number of trials, a part of a case's name and the first seed, as in
`python benchmarks/report_coverage.py 100 table 500`.
"""

import sys
from functools import partial

import numpy as np

import nlk

HEADER = [
    "Source",
    "Trials",
    "Refused",
    "Covered",
    "Greatest error / report",
    "Median report / error",
    "Median error",
]
TRIAL_COUNT = 40


def make_random_cell(rng, quality_factor=np.inf):
    """Return a periodic bar of 2 to 5 layers whose moduli span a factor of 1.5 to 100."""
    count = rng.integers(2, 6)
    moduli = 1e9 * (10 ** rng.uniform(0.18, 2)) ** rng.permutation(np.linspace(0, 1, count))
    columns = 1e-3 * rng.uniform(0.3, 1, count), moduli, rng.uniform(1000, 4000, count)
    return nlk.Bar.periodic([nlk.Layer(*row, quality_factor, 1e6) for row in zip(*columns)])


def measure_velocity_error(kernel, bar):
    """Return the reported and the true error in group velocity over the reported band."""
    omega = np.linspace(kernel.report.min_omega, kernel.report.max_omega, 301)
    difference = kernel.group_velocity(omega) - bar.group_velocity(omega)
    return kernel.report.error, np.abs(difference).max() / bar.wave_speed


def run_table_trial(rng, point_range, is_noisy, has_sigma=False):
    """Learn from points that are even in k or in ω, up to the band edge or to a part of the way."""
    bar = make_random_cell(rng)
    count = rng.integers(*point_range, endpoint=True)
    k = np.arange(1, count + 1) / count * rng.choice([1, rng.uniform(0.5, 1)]) * np.pi / bar.period
    omega = bar.compute_frequencies(k, 1)[:, 0]
    if rng.random() < 0.5:
        omega = np.arange(1, count + 1) / count * omega[-1]
        k = bar.wavenumber(omega).real
    scale = omega if rng.random() < 0.5 else np.full(count, omega.mean())
    sigma = is_noisy * rng.uniform(0.002, 0.01) * scale
    table = nlk.Dispersion(k, rng.normal(omega, sigma), sigma if has_sigma else None)
    return measure_velocity_error(nlk.learn(table, density=bar.density), bar)


def simulate_pulse(bar, cell_count, crossing_count, cells):
    """Return the times, and the velocity at `cells`, of a pulse that runs towards a free end."""
    width = 2.2 / bar.band_edge
    length = cell_count * bar.period
    drive = nlk.Driven(lambda t: np.exp(-((t / width - 4) ** 2)))
    times = np.linspace(
        0, crossing_count * length / bar.wave_speed, int(6 * cell_count * crossing_count)
    )
    experiment = nlk.Experiment((0, length), left=drive)
    return times, nlk.simulate(
        bar, experiment, times, cells * bar.period, fields="velocity"
    ).velocity


def run_gauge_trial(rng, is_near_end):
    """Learn from 2 to 4 gauges with up to 1% of noise; the last may be near the end."""
    bar = make_random_cell(rng)
    count = rng.integers(2, 5)
    cells = np.linspace(15, rng.uniform(60, 110), count) + rng.uniform(-5, 5, count)
    cell_count = cells[-1] + rng.uniform(1, 12) if is_near_end else 220
    times, velocity = simulate_pulse(bar, cell_count, 2.4 if is_near_end else 1.2, cells)
    noise = rng.choice([0, 0.003, 0.01]) * rng.normal(size=velocity.shape)
    record = nlk.Record(times, cells * bar.period, velocity=velocity + noise)
    return measure_velocity_error(nlk.learn(record, density=bar.density), bar)


def run_field_trial(rng):
    """Learn from a whole field of 80 to 160 cells, with noise of up to 5% of its RMS."""
    bar = make_random_cell(rng)
    cell_count = rng.uniform(80, 160)
    cells = np.linspace(0, cell_count, int(cell_count * rng.uniform(3, 6)))
    times, velocity = simulate_pulse(bar, cell_count, 0.9, cells)
    noise = rng.choice([0, 0.02, 0.05]) * velocity.std() * rng.normal(size=velocity.shape)
    record = nlk.Record(times, cells * bar.period, velocity=velocity + noise)
    return measure_velocity_error(nlk.learn(record, density=bar.density), bar)


def run_mesh_trial(rng, is_lossy):
    """Learn from a periodic bar on a mesh of 1 to 10 nodes to a cell and 2 to 12 bonds."""
    bar = make_random_cell(rng, rng.uniform(20, 200) if is_lossy else np.inf)
    spacing = bar.period / rng.uniform(1, 10)
    kernel = nlk.learn(bar, spacing=spacing, horizon=spacing * rng.integers(2, 13))
    return measure_velocity_error(kernel, bar)


def run_stack_trial(rng, stack_count):
    """Learn from random stacks, and pass the report's pulse through the same one or a new one."""
    spread = rng.uniform(0.05, 0.15)

    def make_stack():
        speed = 3500 * rng.lognormal(0, spread, 200)
        return nlk.Bar(
            list(map(nlk.Layer, rng.uniform(0.2, 4, 200), 2300 * speed**2, [2300] * 200))
        )

    bars = [make_stack() for _ in range(stack_count)]
    peak_omega = rng.uniform(200, 600)
    kernel = nlk.learn(bars, max_omega=3 * peak_omega)
    bar, period_count = (bars[0], 4) if stack_count == 1 else (make_stack(), 2)
    omega = np.linspace(0, 4 * peak_omega, 800)[1:]
    times = np.arange(-10, period_count, 0.05) * 2 * np.pi / peak_omega
    synthesis = np.exp(-1j * np.outer(times, omega) - (omega / peak_omega) ** 2) * omega**2
    actual, expected = (
        (synthesis @ np.exp(1j * bar.length * (m.wavenumber(omega) - omega / m.wave_speed))).real
        for m in (kernel, bar)
    )
    return kernel.report.error, nlk.measures.raw_error(actual, expected)


CASES = {
    "A periodic bar, on a given mesh": partial(run_mesh_trial, is_lossy=False),
    "A lossy periodic bar, on a given mesh": partial(run_mesh_trial, is_lossy=True),
    "An exact table, 5 to 12 points": partial(run_table_trial, point_range=(5, 12), is_noisy=False),
    "An exact table, 13 to 30 points": partial(
        run_table_trial, point_range=(13, 30), is_noisy=False
    ),
    **{
        f"A noisy table, {low} to {high} points, {word} `sigma`": partial(
            run_table_trial, point_range=(low, high), is_noisy=True, has_sigma=word == "with"
        )
        for low, high in ((5, 12), (13, 30))
        for word in ("with", "without")
    },
    "Gauges far from the end": partial(run_gauge_trial, is_near_end=False),
    "Gauges up to 1 to 12 cells from a free end": partial(run_gauge_trial, is_near_end=True),
    "A whole field": run_field_trial,
    "One finite stack": partial(run_stack_trial, stack_count=1),
    "Six finite stacks, tested on a seventh": partial(run_stack_trial, stack_count=6),
}


def generate_rows(trial_count=TRIAL_COUNT, pattern="", first_seed=0):
    """Yield a row for each case whose name contains `pattern`."""
    for name, run_trial in CASES.items():
        if pattern not in name:
            continue
        results = []
        for seed in range(first_seed, first_seed + trial_count):
            try:
                results.append(run_trial(np.random.default_rng(seed)))
            except ValueError:
                continue
        reported, actual = np.transpose(results)
        yield [
            name,
            str(trial_count),
            str(trial_count - len(results)),
            f"{np.mean(actual <= reported * (1 + 1e-3)):.0%}",
            f"{np.max(actual / reported):.2f}",
            f"{np.median(reported / actual):.1f}",
            f"{np.median(actual):.1e}",
        ]


if __name__ == "__main__":
    arguments = [int(text) if text.isdigit() else text for text in sys.argv[1:]]
    print(*HEADER, sep=" | ")
    for row in generate_rows(*arguments):
        print(*row, sep=" | ", flush=True)
