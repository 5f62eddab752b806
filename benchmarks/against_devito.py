"""One-dimensional cases in nlk and in Devito: first that they agree, then how long they take."""

import warnings
from functools import partial

import bars
import numpy as np
from peer_process import call_peer
from timing import format_duration, measure_megabytes, measure_seconds, print_table

import nlk
from nlk import paper
from nlk.measures import raw_error, smoothed_error

HEADER = ["Case", "nlk", "Devito", "Ratio", "Devito's nodes", "Difference", "nlk's memory"]

POINT_COUNT = 2000
TABLE_SIZE = 200_001  # samples with which a load is passed to Devito, over its own support
IMPACT_DURATION = 600
IMPACT_POINTS = np.linspace(*paper.impact().domain, 10_000)


def format_row(name, simulate, peer_seconds, node_count, difference):
    """Time `simulate`, and return the table's row."""
    seconds = measure_seconds(simulate)
    return [
        name,
        format_duration(seconds),
        format_duration(peer_seconds),
        f"{peer_seconds / seconds:,.{int(peer_seconds < 10 * seconds)}f}",
        f"{node_count:,}",
        f"{difference:.0e}",
        f"{measure_megabytes(simulate):.0f} MB",
    ]


def tabulate_load(function, low, high):
    """Return samples of `function`, for linear interpolation."""
    x = np.linspace(low, high, TABLE_SIZE)
    return np.array([x, function(x)])


def compare_with_best_grid(name, bar, experiments, times, points, case, tolerance):
    """Yield a row for each of `experiments`, by the suffix of its name; they are one problem."""
    for index, (suffix, experiment) in enumerate(experiments.items()):
        simulate = partial(nlk.simulate, bar, experiment, times, points, fields="velocity")
        if index == 0:
            seconds, _, node_count, difference = call_peer(
                "devito_bar",
                "time_best_grid",
                layers=np.array(bar.fill_domain(experiment.length)[:3]),
                case=case | {"duration": max(times), "points": np.array(points)},
                expected=simulate().velocity.ravel(),
                tolerance=tolerance,
            )
        yield format_row(name + suffix, simulate, seconds, node_count, difference)


def compare_crossing(name, layers, cell_count, load):
    """Compare at the time that long waves take to cross the domain."""
    bar = nlk.Bar.periodic(layers)
    length = cell_count * bar.period
    signal = bars.make_packet(bar.band_edge / 2)
    profile = bars.make_gaussian_profile(bar, length)
    make_experiment = partial(nlk.Experiment, (0, length))
    experiments = {
        "end": {"": make_experiment(nlk.Driven(signal))},
        "force": {
            ", as a `Source`": make_experiment(force=nlk.Source(profile, signal)),
            ", as a function of x and t": make_experiment(
                force=lambda x, t: profile(x) * signal(t)
            ),
        },
        "velocity": {"": make_experiment(initial_velocity=profile)},
    }
    case = {
        "load": load,
        "signal": tabulate_load(signal, 0, 120 / bar.band_edge),
        "profile": tabulate_load(profile, 0, length / 2),
    }
    points = np.linspace(0, length, POINT_COUNT)
    times = [length / bar.wave_speed]
    yield from compare_with_best_grid(name, bar, experiments[load], times, points, case, 1e-3)


def compare_well_log():
    """Compare the trace of a 100 Hz pulse at the far end of a log."""
    bar = bars.make_well_log(3322)
    pulse = bars.make_ricker_pulse(100)
    times = np.linspace(0, 0.3, POINT_COUNT)
    case = {"load": "end", "signal": tabulate_load(pulse, 0, 0.04), "trace_times": times}
    experiments = {"": nlk.Experiment((0, bar.length), nlk.Driven(pulse))}
    name = "A well log of 3,322 layers"
    yield from compare_with_best_grid(name, bar, experiments, times, [bar.length], case, 1e-4)


def simulate_impact(medium, points=IMPACT_POINTS, time_step=None):
    """Return the final velocity of the paper's impact."""
    with warnings.catch_warnings(action="ignore", category=nlk.OutOfBandWarning):  # it is a step
        record = nlk.simulate(
            medium, paper.impact(), IMPACT_DURATION, points, time_step, fields="velocity"
        )
    return record.velocity[0]


def compare_impact():
    """Compare on the paper's grids. The difference is taken at Devito's time step."""
    bar = paper.bar()
    kernel = paper.fit()
    run_peer = partial(call_peer, "devito_impact", duration=IMPACT_DURATION)
    low, high = paper.impact().domain
    seconds, _, x, velocity = run_peer("time_bar", step=paper.DNS_TIME_STEP)
    difference = raw_error(simulate_impact(bar, (x + low).clip(low, high)), velocity)
    name = "The paper's impact on the bar"
    yield format_row(name, partial(simulate_impact, bar), seconds, len(x), difference)
    seconds, _, x, velocity = run_peer(
        "time_kernel", weights=kernel.weights.tolist(), spacing=kernel.spacing, step=paper.TIME_STEP
    )
    stepped = simulate_impact(kernel, x + low, paper.TIME_STEP)
    difference = smoothed_error(stepped, velocity, x, bar.period)
    name = "The paper's impact on its kernel"
    yield format_row(name, partial(simulate_impact, kernel), seconds, len(x), difference)


def generate_rows():
    """Yield the table's rows."""
    three = bars.THREE_LAYERS.layers
    soft = [bars.STEEL, bars.RUBBER]
    fifty = bars.make_random_layers(50)
    yield from compare_crossing("1,000 cells of three layers", three, 1000, "end")
    yield from compare_crossing("1,000 cells of steel and rubber", soft, 1000, "end")
    yield from compare_crossing("200 cells of 50 layers", fifty, 200, "end")
    yield from compare_crossing("A body force on 1,000 cells", three, 1000, "force")
    yield from compare_crossing("A smooth initial velocity on 1,000 cells", three, 1000, "velocity")
    yield from compare_well_log()
    yield from compare_impact()


if __name__ == "__main__":
    print_table(HEADER, generate_rows())
