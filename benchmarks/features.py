"""Every one-dimensional feature, on an input of the usual size and on a far larger one."""

import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import bars
import numpy as np
from bars import THREE_LAYERS
from timing import format_duration, measure_megabytes, measure_seconds, print_table

import nlk

HEADER = ["Work", "Usual", "Time", "Large", "Time", "Memory, large"]

DIRECTORY = tempfile.TemporaryDirectory()
LOSSY = nlk.Bar.periodic(
    [replace(layer, quality_factor=50, reference_omega=1e6) for layer in THREE_LAYERS.layers]
)


@cache
def learn_kernel():
    """Return the kernel of the three-layer bar."""
    return nlk.learn(THREE_LAYERS, tolerance=1e-4)


def make_loads(bar, length):
    """Return the keywords of an experiment for each kind of load."""
    signal = bars.make_packet(bar.band_edge / 2)
    profile = bars.make_gaussian_profile(bar, length)
    return {
        "packet": {"left": nlk.Driven(signal)},
        "step": {"left": nlk.Loaded(lambda t: 1.0)},
        "source": {"force": nlk.Source(profile, signal)},
        "function": {"force": lambda x, t: profile(x) * signal(t)},
        "switched": {"force": nlk.Source(profile, lambda t: 1.0)},
        "velocity": {"left": nlk.Open(), "right": nlk.Open(), "initial_velocity": profile},
        "displacement": {"initial_displacement": profile},
        "flyer": {"initial_velocity": lambda x: x < 4 * bar.period},
    }


def prepare_crossing(kind, load, cell_count, time_count=1, point_count=2000, bar=THREE_LAYERS):
    """Return a simulation for the time that a packet takes to cross so many cells."""
    medium = bar
    if kind != "bar":
        medium = learn_kernel() if kind == "kernel" else nlk.TwoScale(learn_kernel(), bar)
    length = cell_count * bar.period
    duration = length / bar.wave_speed + 60 / bar.band_edge
    times = np.linspace(duration, 0, time_count)[::-1]
    experiment = nlk.Experiment((0, length), **make_loads(bar, length)[load])
    return partial(nlk.simulate, medium, experiment, times, np.linspace(0, length, point_count))


def prepare_cells(layers, cell_count):
    """Return the crossing of a bar of these layers."""
    return prepare_crossing("bar", "packet", cell_count, bar=nlk.Bar.periodic(layers))


def prepare_well_log(layer_count):
    """Return the simulation of a trace at the far end of a log."""
    bar = bars.make_well_log(layer_count)
    experiment = nlk.Experiment((0, bar.length), nlk.Open(bars.make_packet(400)), nlk.Open())
    times = np.linspace(0, bar.length / bar.wave_speed + 0.15, 2000)
    return partial(nlk.simulate, bar, experiment, times, bar.length)


@cache
def make_noisy_record(value_count):
    """Return a square record of velocity with 5% noise."""
    side = round(value_count**0.5)
    record = prepare_crossing("bar", "packet", side // 5, side, side)(fields="velocity")
    noise = np.random.default_rng(0).normal(0, 0.05 * record.velocity.std(), (side, side))
    return nlk.Record(record.times, record.points, record.velocity + noise)


def prepare_layer_file(row_count):
    """Write a table of layers, and return the call that reads it."""
    path = Path(DIRECTORY.name, f"layers_{row_count}.csv")
    layers = bars.make_random_layers(row_count)
    rows = [(layer.thickness * 1e3, layer.modulus / 1e9, layer.density) for layer in layers]
    header = "thickness (mm),modulus (GPa),density (kg/m3)"
    np.savetxt(path, rows, "%.6g", ",", header=header, comments="")
    return partial(nlk.read_layers, path)


def prepare_record_file(value_count, is_read):
    """Write a record, and return the call that reads or writes it."""
    path = Path(DIRECTORY.name, f"record_{value_count}.csv")
    write = partial(nlk.write_record, make_noisy_record(value_count), path)
    write()
    return partial(nlk.read_record, path) if is_read else write


def prepare_periodic_learning(layer_count):
    """Return the call that learns a new bar's kernel."""
    layers = bars.make_random_layers(layer_count)
    return lambda: nlk.learn(nlk.Bar.periodic(layers), tolerance=1e-4)


def prepare_assembly(node_count):
    """Return the assembly of a lattice with two cracks."""
    length = node_count * learn_kernel().spacing
    return partial(nlk.assemble_lattice, [(learn_kernel(), length)], [length / 3.1, length / 1.3])


def list_cases():
    """Return, by name, how to prepare each case, what its size counts, and two sizes."""
    small = "cells", (100, 1000)
    large = "cells", (1000, 10_000)
    cases = {
        "Bar, a packet": (partial(prepare_crossing, "bar", "packet"), *large),
        "Bar, a packet at 4 gauges": (
            partial(prepare_crossing, "bar", "packet", time_count=2000, point_count=4),
            *large,
        ),
        "Bar, a packet, with loss": (partial(prepare_cells, LOSSY.layers), *large),
        "Bar, cells of 50 layers": (
            partial(prepare_cells, bars.make_random_layers(50)),
            "cells",
            (200, 2000),
        ),
        "Bar, one layer 10,000 times thinner": (
            partial(prepare_cells, [bars.STEEL, bars.GLUE, bars.EPOXY]),
            *large,
        ),
        "Bar, a finite stack": (prepare_well_log, "layers", (3000, 30_000)),
    }
    crossings = {
        "Bar, a `Source`": ("bar", "source", large),
        "Bar, a force as a function": ("bar", "function", small),
        "Bar, a force switched on": ("bar", "switched", small),
        "Bar, a step": ("bar", "step", small),
        "Bar, a flyer": ("bar", "flyer", small),
        "Bar, a smooth initial velocity": ("bar", "velocity", small),
        "Bar, an initial displacement": ("bar", "displacement", small),
        "Kernel, a packet": ("kernel", "packet", large),
        "Kernel, a step": ("kernel", "step", large),
        "Kernel, a `Source`": ("kernel", "source", large),
        "Kernel, an initial velocity between open ends": ("kernel", "velocity", large),
        "`TwoScale`, a packet": ("two-scale", "packet", large),
        "`TwoScale`, a step": ("two-scale", "step", small),
    }
    for name, (kind, load, sizes) in crossings.items():
        cases[name] = partial(prepare_crossing, kind, load), *sizes
    prepare_packet = partial(prepare_crossing, "bar", "packet", 100)
    return cases | {
        "Bar, a flyer, with loss": (
            partial(prepare_crossing, "bar", "flyer", bar=LOSSY),
            *small,
        ),
        "Bar, 4 points": (lambda count: prepare_packet(count, 4), "times", (10**4, 10**6)),
        "Bar, one time": (partial(prepare_packet, 1), "points", (10**4, 10**6)),
        "Bar, 2,000 points": (prepare_packet, "times", (100, 1000)),
        "`learn`, a periodic bar, to 10⁻⁴": (prepare_periodic_learning, "layers", (2, 50)),
        "`learn`, a finite stack": (
            lambda count: partial(nlk.learn, bars.make_well_log(count), max_omega=1500),
            "layers",
            (3000, 30_000),
        ),
        "`learn`, a noisy record": (
            lambda count: partial(
                nlk.learn, make_noisy_record(count), density=THREE_LAYERS.density
            ),
            "values",
            (10**6, 10**7),
        ),
        "`assemble_lattice`": (prepare_assembly, "nodes", (10**4, 10**6)),
        "`read_layers`": (prepare_layer_file, "rows", (3000, 30_000)),
        "`write_record`": (partial(prepare_record_file, is_read=False), "values", (10**5, 10**6)),
        "`read_record`": (partial(prepare_record_file, is_read=True), "values", (10**6, 10**7)),
    }


def generate_rows():
    """Yield the table's rows."""
    warnings.simplefilter("ignore", nlk.OutOfBandWarning)  # some loads are rough on purpose
    for name, (prepare, unit, sizes) in list_cases().items():
        row = [name]
        for size in sizes:
            function = prepare(size)
            row += [f"{size:,} {unit}", format_duration(measure_seconds(function, 0.5))]
        yield [*row, f"{measure_megabytes(function):,.0f} MB"]
    start = partial(subprocess.run, [sys.executable, "-c", "import nlk"], check=True)
    yield ["`paper.fit()`", "", format_duration(measure_seconds(nlk.paper.fit)), "", "", ""]
    yield [
        "Starting Python and `import nlk`",
        "",
        format_duration(measure_seconds(start)),
        "",
        "",
        "",
    ]


if __name__ == "__main__":
    print_table(HEADER, generate_rows())
