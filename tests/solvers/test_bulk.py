"""`simulate` in two and three dimensions: the DNS, the kernel and `TwoScale`."""

import numpy as np
import pytest
import scipy
from cells import (
    ALUMINIUM,
    CELL_SIZE,
    EPOXY,
    get_learned_pair,
    make_burst,
    make_gaussian,
    make_random_labels,
)

import nlk
from nlk.measures import raw_error


def make_domain(cell, cell_count):
    return np.outer(cell.size, [-cell_count / 2, cell_count / 2])


def sample_points(domain, count=400):
    return np.random.default_rng(0).uniform(*np.transpose(domain), (count, len(domain)))


def make_source(cell, omega_ratio=0.45, width=1.0):
    direction = [1, 0.4, -0.7][: cell.component_count]
    profile = make_gaussian(width * CELL_SIZE, direction, centre=0.2 * CELL_SIZE)
    return nlk.Source(profile, make_burst(omega_ratio * cell.band_edge))


def assert_records_match(actual, expected, tolerance):
    for name, field in actual.fields.items():
        for index, time in enumerate(actual.times):
            error = raw_error(field[index], expected.fields[name][index])
            assert error < tolerance, f"{name} at {time:g}"


@pytest.mark.parametrize(("component", "wave"), [(0, "plate"), (1, "shear")])
def test_dns_of_a_laminate_matches_the_bar(component, wave):
    labels = np.array([[0]] * 20 + [[1]] * 12)
    cell = nlk.UnitCell(labels, [EPOXY, ALUMINIUM], (1.6e-3, 5e-5), refinement=1)
    bar = nlk.Bar.periodic([EPOXY.make_layer(1e-3, wave), ALUMINIUM.make_layer(0.6e-3, wave)])
    signal = make_burst(0.4 * bar.band_edge, width=2)
    times = np.array([25, 50]) / bar.band_edge
    x = np.arange(400, 1200, 7) * 5e-5 + 2.5e-5

    def compute_profile(x):
        return np.exp(-(((x - 0.04) / 2e-3) ** 2))

    expected = nlk.simulate(
        bar, nlk.Experiment((0, 0.08), force=nlk.Source(compute_profile, signal)), times, x
    )
    source = nlk.Source(lambda p: np.outer(compute_profile(p[:, 0]), np.eye(2)[component]), signal)
    experiment = nlk.BulkExperiment([(0, 0.08), (0, 5e-5)], [source], periodic=True)
    actual = nlk.simulate(cell, experiment, times, np.column_stack([x, 0 * x]))
    assert raw_error(actual.velocity[..., component], expected.velocity) < 3e-3
    assert raw_error(actual.displacement[..., component], expected.displacement) < 3e-3
    assert raw_error(actual.stress[..., component, 0], expected.stress) < 3e-3


def test_dns_conserves_energy():
    labels = make_random_labels(5, (8, 8))
    cell = nlk.UnitCell(labels, [EPOXY, ALUMINIUM], CELL_SIZE, refinement=1)
    domain = make_domain(cell, 6)
    velocity = make_gaussian(0.7 * CELL_SIZE, [1, 2])
    experiment = nlk.BulkExperiment(domain, initial_velocity=velocity, periodic=True)
    pixels = np.array(list(np.ndindex(48, 48)))
    gauss_offsets = 0.5 + (np.array(list(np.ndindex(2, 2))) - 0.5) / np.sqrt(3)
    offsets = np.vstack([gauss_offsets, list(np.ndindex(2, 2))])  # mass is lumped at the corners
    points = domain[:, 0] + (pixels + offsets[:, None]).reshape(-1, 2) * CELL_SIZE / 8
    record = nlk.simulate(cell, experiment, np.linspace(0, 1e-5, 7), points)
    half = len(points) // 2
    densities = np.tile(np.array([EPOXY.density, ALUMINIUM.density])[labels[*(pixels % 8).T]], 4)
    kinetic = (record.velocity[:, half:] ** 2).sum(axis=2) @ densities
    potential = (record.stress * record.strain)[:, :half].sum(axis=(1, 2, 3))
    assert potential[1:].min() > 0.1 * kinetic[0]
    np.testing.assert_allclose(kinetic + potential, kinetic[0], rtol=1e-3)


def test_dns_converges_at_fourth_order_in_time():
    _, cell = get_learned_pair("antiplane")
    experiment = nlk.BulkExperiment(make_domain(cell, 6), [make_source(cell)], periodic=True)
    arguments = cell, experiment, 70 / cell.band_edge, sample_points(experiment.domain)
    coarse, fine, limit = (nlk.simulate(*arguments, step).stress for step in (8e-8, 4e-8, 1.5e-8))
    assert np.log2(raw_error(coarse, limit) / raw_error(fine, limit)) == pytest.approx(4, abs=0.3)
    assert raw_error(nlk.simulate(*arguments).stress, limit) < 1e-3


@pytest.mark.parametrize("medium_name", ["cell", "kernel", "two_scale"])
def test_unbounded_medium_matches_a_large_periodic_one(medium_name):
    kernel, cell = get_learned_pair("antiplane")
    medium = {"cell": cell, "kernel": kernel, "two_scale": nlk.TwoScale(kernel, cell)}[medium_name]
    points = sample_points(make_domain(cell, 24))
    actual, expected = (
        nlk.simulate(
            medium,
            nlk.BulkExperiment(make_domain(cell, count), make_source(cell), periodic=periodic),
            np.array([45, 70]) / cell.band_edge,
            points,
        )
        for count, periodic in ((12, False), (70, True))
    )
    assert_records_match(actual, expected, 5e-3)


def test_kernel_matches_integration_of_its_sparse_matrix():
    kernel, cell = get_learned_pair("plane_strain")
    counts = (28, 24)
    domain = np.column_stack([[-0.014, -0.015], [0.014, 0.015]])
    nodes = domain[:, 0] + np.array(list(np.ndindex(counts))) * kernel.spacing
    source = make_source(cell, width=2.2)
    source = nlk.Source(lambda x, profile=source.profile: 1e9 * profile(x), source.signal)
    velocity = make_gaussian(2.5e-3, [0.2, -0.1])
    displacement = make_gaussian(2.5e-3, [0, 1e-7])
    experiment = nlk.BulkExperiment(domain, [source], velocity, displacement, periodic=True)
    times = np.array([30, 0, 60]) / cell.band_edge
    record = nlk.simulate(kernel, experiment, times, nodes)

    stiffness = kernel.assemble_stiffness(counts)
    force = source.profile(nodes).ravel()

    def compute_rates(t, state):
        u, v = np.split(state, 2)
        return np.append(v, (force * source.signal(t) - stiffness @ u) / kernel.density)

    start = np.append(displacement(nodes), velocity(nodes))
    states = scipy.integrate.solve_ivp(
        compute_rates, (0, times[2]), start, "DOP853", np.sort(times), rtol=1e-8, atol=1e-16
    ).y.T[[1, 0, 2]]
    for actual, expected in zip((record.displacement, record.velocity), np.hsplit(states, 2)):
        assert raw_error(actual.reshape(3, -1), expected) < 1e-5


@pytest.mark.parametrize("point_count", [5, 300])
def test_kernel_stress_balances_the_momentum_of_a_plane_wave(point_count):
    kernel, cell = get_learned_pair("antiplane")
    domain = make_domain(cell, 10)
    wavevector = 2 * np.pi * np.array([2, -1]) / (10 * cell.size)
    experiment = nlk.BulkExperiment(
        domain, initial_displacement=lambda x: np.cos(x @ wavevector), periodic=True
    )
    points = sample_points(3 * domain, point_count)
    omega = kernel.compute_frequencies(wavevector)[0, 0]
    record = nlk.simulate(kernel, experiment, 1000 / omega, points)
    waves = np.cos(1000) * np.exp(1j * points @ wavevector)
    np.testing.assert_allclose(record.displacement[0, :, 0], waves.real, atol=1e-6)
    assert raw_error(record.strain[0, :, 0], -np.outer(waves.imag, wavevector)) < 1e-6
    expected = -kernel.density * omega**2 * waves.imag
    assert raw_error(record.stress[0, :, 0] @ wavevector, expected) < 1e-6


def test_kernel_takes_the_whole_impulse_of_a_source_narrower_than_a_cell():
    kernel, cell = get_learned_pair("antiplane")
    domain = make_domain(cell, 8)
    width = 0.1 * CELL_SIZE
    source = nlk.Source(make_gaussian(width, [1], 0.4e-3), lambda t: np.exp(-((t / 5e-6 - 6) ** 2)))
    nodes = np.array(list(np.ndindex(8, 8))) * cell.size
    record = nlk.simulate(kernel, nlk.BulkExperiment(domain, source, periodic=True), 1e-4, nodes)
    momentum = kernel.density * cell.size.prod() * record.velocity.sum()
    assert momentum == pytest.approx(2 * np.pi * width**2 * np.sqrt(np.pi) * 5e-6, rel=1e-4, abs=0)


@pytest.mark.parametrize(
    ("name", "omega_ratio", "width"),
    [
        ("antiplane", 0.5, 1.0),
        ("plane_strain", 0.45, 1.5),
        ("plane_strain", 0.45, 0.2),
        ("plane_strain", 1.4, 0.7),
        ("perforated", 0.5, 1.0),
        ("sphere", 0.35, 0.8),
    ],
)
def test_two_scale_matches_the_dns_during_and_after_the_load(name, omega_ratio, width):
    kernel, cell = get_learned_pair(name)
    domain = make_domain(cell, 6 if name == "sphere" else 14)
    experiment = nlk.BulkExperiment(domain, [make_source(cell, omega_ratio, width)], periodic=True)
    arguments = experiment, np.array([15, 22, 45, 90]) / (omega_ratio * cell.band_edge)
    points = sample_points(domain)
    actual = nlk.simulate(nlk.TwoScale(kernel, cell), *arguments, points)
    assert_records_match(actual, nlk.simulate(cell, *arguments, points), 0.01)
    assert (actual.unrepresented > 0.5) == (omega_ratio > 1)


def test_two_scale_refuses_a_state_that_rings_in_high_bands():
    cell = nlk.UnitCell(
        make_random_labels(2, (10, 10)), [EPOXY, ALUMINIUM], CELL_SIZE, refinement=1
    )
    medium = nlk.TwoScale(nlk.learn(cell, tolerance=0.01), cell)
    state = make_gaussian(1.5 * CELL_SIZE, [1, 0])
    experiment = nlk.BulkExperiment(make_domain(cell, 16), initial_displacement=state)
    with pytest.raises(nlk.ToleranceError, match="simulate the cell itself"):
        nlk.simulate(medium, experiment, 1e-6, [(0, 0)])


@pytest.mark.parametrize("omega_ratio", [1.2, 6])
def test_kernel_warns_of_a_load_above_its_band(omega_ratio):
    kernel, cell = get_learned_pair("antiplane")
    experiment = nlk.BulkExperiment(make_domain(cell, 16), make_source(cell, omega_ratio))
    with pytest.warns(nlk.OutOfBandWarning):
        nlk.simulate(kernel, experiment, 50 / cell.band_edge, [(0, 0)])


def test_fields_are_zero_in_voids_before_arrival_and_without_loads():
    kernel, cell = get_learned_pair("perforated")
    domain = make_domain(cell, 8)
    points = np.array([(0.4, 0.4), (0.25, 0.4), (1e4, 0)]) * cell.size  # void, its wall, far away
    time = 40 / cell.band_edge
    for medium in (cell, nlk.TwoScale(kernel, cell)):
        record = nlk.simulate(medium, nlk.BulkExperiment(domain, make_source(cell)), time, points)
        assert record.velocity[0].any(axis=1).tolist() == [False, True, False]
        in_void = nlk.Source(
            lambda x: np.outer(np.abs(x - points[0]).max(axis=1) < 9e-5, [1, 0]), np.cos
        )
        for sources in ([], [in_void]):
            experiment = nlk.BulkExperiment(domain, sources)
            assert not nlk.simulate(medium, experiment, [0, time], points).stress.any()


@pytest.mark.parametrize(
    ("changes", "time", "points", "time_step", "message"),
    [
        ({"domain": [(0, 1e-2)] * 3}, 1e-6, [(0, 0, 0)], None, "domain has 3 axes"),
        ({"domain": [(0, 1.5e-3)] * 2, "periodic": True}, 1e-6, [(0, 0)], None, "whole number"),
        ({"domain": [(0, 1e3)] * 2}, 1e-6, [(0, 0)], None, "check its units"),
        ({"initial_velocity": lambda x: x[:, 0]}, 1e-6, [(0, 0)], None, "each component"),
        ({"initial_velocity": lambda x: np.nan * x}, 1e-6, [(0, 0)], None, "finite"),
        ({}, 1e-6, [0, 0, 0], None, "points must be indexed"),
        ({}, 1e-6, [(0, 0)], 1e-6, "limit of stability"),
        ({}, 1e-2, [(0, 0)], None, "too large for memory"),
        ({"periodic": True}, 10, [(0, 0)], None, "shorten"),
    ],
)
def test_invalid_run_is_refused(changes, time, points, time_step, message):
    _, cell = get_learned_pair("plane_strain")
    options = {"domain": make_domain(cell, 4), "initial_velocity": np.cos} | changes
    with pytest.raises(ValueError, match=message):
        nlk.simulate(cell, nlk.BulkExperiment(**options), time, points, time_step)
