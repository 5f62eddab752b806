"""A layered bar in Devito, on the cheapest grid that meets a tolerance. Runs without `nlk`.

The scheme is linear elements with lumped mass and central differences, in float64. It is applied
to the velocity, which obeys the same equation as the displacement.
"""

from functools import partial

import cpuinfo
import devito
import numpy as np
from devito import Eq, Function, Grid, Operator, TimeFunction
from timing import measure_seconds

SETTINGS = {
    "C": {"language": "C", "opt": "advanced"},
    "C, no loop optimisation": {"language": "C", "opt": "noop"},
    "OpenMP": {"language": "openmp", "opt": "advanced"},
}
TRIAL_FRACTION = 0.1  # of the run, on which the settings are compared
GRID_RATIO = 1.07  # between the element sizes that are tried
MAX_WORK = 1.5e10  # nodes times steps of one grid
SKIP_EXPONENT = 0.5  # work rises by this power of the excess error; second order would allow 1


def describe_environment():
    """Return the processor's name and Devito's version."""
    return cpuinfo.get_cpu_info()["brand_raw"], devito.__version__


def make_field(node_count, radius):
    """Return a field of two time levels; each node overwrites its own oldest value."""
    grid = Grid((node_count,), dtype=np.float64)
    return TimeFunction(name="u", grid=grid, time_order=1, space_order=radius)


def time_best_setting(equations, run_operator, step_count):
    """Return the time, the name and the result of the setting that wins a short trial."""
    trials = []
    for name, setting in SETTINGS.items():
        operator = Operator(equations, **setting)
        trial = partial(run_operator, operator, int(TRIAL_FRACTION * step_count))
        trials.append((measure_seconds(trial, 0.3), name, operator))
    _, name, operator = min(trials)
    run = partial(run_operator, operator, step_count)
    return measure_seconds(run), name, run()


def generate_grids(thickness, modulus, density, duration):
    """Yield the work, nodes, masses, compliances and step count of grids of two families.

    One has nodes on every interface, and the other is uniform in travel time.
    """
    travel_time = thickness * np.sqrt(density / modulus)
    edges, times, mass, compliance = (
        np.append(0, np.cumsum(values))
        for values in (thickness, travel_time, thickness * density, thickness / modulus)
    )
    element_time = 8 * travel_time.mean()
    while duration * times[-1] / element_time**2 < MAX_WORK:
        indices = np.append(0, np.cumsum(np.maximum(np.round(travel_time / element_time), 1)))
        fitted = np.interp(np.arange(indices[-1] + 1), indices, edges)
        uniform_times = np.linspace(0, times[-1], int(times[-1] / element_time) + 2)
        for x in (fitted, np.interp(uniform_times, times, edges)):
            masses, compliances = (np.diff(np.interp(x, edges, c)) for c in (mass, compliance))
            step_count = int(np.ceil(duration / np.sqrt(masses * compliances).min()))
            yield len(x) * step_count, x, masses, compliances, step_count
        element_time /= GRID_RATIO


def make_problem(x, masses, compliances, step_count, case):
    """Return the equations for `case` on one grid, and a function that runs their operator."""
    step = case["duration"] / step_count
    v = make_field(len(x), 1)
    t = v.grid.stepping_dim
    time = v.grid.time_dim
    (i,) = v.grid.dimensions
    nodal_mass = np.convolve(masses, [0.5, 0.5])
    left, right, source = (
        Function(name=name, grid=v.grid, space_order=0) for name in ("left", "right", "source")
    )
    left.data[:] = step**2 / nodal_mass * np.append(0, 1 / compliances)
    right.data[:] = step**2 / nodal_mass * np.append(1 / compliances, 0)
    signal, trace = (
        Function(name=name, dimensions=(time,), shape=(step_count + 1,), dtype=np.float64)
        for name in ("signal", "trace")
    )
    times = step * np.arange(step_count + 1)
    update = left * (v[t, i - 1] - v) + right * (v[t, i + 1] - v) + 2 * v - v.forward
    initial = np.zeros(len(x))
    equations = [Eq(v.forward, update)]
    if case["load"] == "end":
        signal.data[:] = np.interp(times + step, *case["signal"])
        equations.append(Eq(v[t + 1, 0], signal))
    else:
        profile = np.interp(x, *case["profile"])
        if case["load"] == "force":
            source.data[:] = step / nodal_mass * np.convolve(np.diff(x), [0.5, 0.5]) * profile
            signal.data[:] = np.diff(np.interp(np.append(-step, times) + step / 2, *case["signal"]))
            equations = [Eq(v.forward, update + source * signal)]
        else:
            initial = profile
    if "trace_times" in case:
        equations.append(Eq(trace, v[t + 1, len(x) - 1]))
    slopes = np.diff(initial)
    previous = initial + (right.data * np.append(slopes, 0) - left.data * np.append(0, slopes)) / 2

    def run_operator(operator, step_count):
        v.data[:] = initial, previous
        operator.apply(time_M=step_count - 1)
        if "trace_times" in case:
            return np.interp(case["trace_times"], times + step, trace.data)
        return np.interp(case["points"], x, v.data[step_count % 2])

    return equations, run_operator


def time_best_grid(layers, case, expected, tolerance):
    """Return the time, setting, node count and error on the cheapest grid within `tolerance`.

    If no grid within `MAX_WORK` meets it, the figures are those of the last one tried.
    """
    case = {key: np.array(value) if type(value) is list else value for key, value in case.items()}
    grids = generate_grids(*np.array(layers), case["duration"])
    min_uniform_work = 0  # the error falls steadily on uniform grids, so some can be skipped
    previous_work = 0
    for index, (work, *grid) in sorted(enumerate(grids), key=lambda item: item[1][0]):
        is_uniform = index % 2
        if work == previous_work or work > MAX_WORK or (is_uniform and work < min_uniform_work):
            continue
        previous_work = work
        equations, run_operator = make_problem(*grid, case)
        actual = run_operator(Operator(equations), grid[-1])
        error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
        last_grid = grid
        if error <= tolerance:
            break
        if is_uniform:
            min_uniform_work = work * (error / tolerance) ** SKIP_EXPONENT
    seconds, setting, _ = time_best_setting(equations, run_operator, last_grid[-1])
    return seconds, setting, len(last_grid[0]), float(error)
