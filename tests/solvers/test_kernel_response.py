from dataclasses import replace

import numpy as np
import pytest
import scipy
from materials import THREE, make_packet

import nlk
from nlk.measures import raw_error

pytestmark = pytest.mark.filterwarnings("ignore::nlk.OutOfBandWarning")

H = 2e-3
SPRINGS = nlk.Kernel(H, 1e16 * np.array([1.0, 0.4, -0.1, 0.05]), 2700)
DAMPED = nlk.Kernel(H, SPRINGS.weights, 2700, 2e7 * np.array([1.0, -0.1, 0.2, 0]))
KERNELS = pytest.mark.parametrize("kernel", [SPRINGS, DAMPED], ids=["lossless", "damped"])
C = SPRINGS.wave_speed
CUTOFF = SPRINGS.branch_top[1]


def evaluate_gaussian(x, centre=0.13, width=0.02):
    return np.exp(-(((x - centre) / width) ** 2))


def assemble_chain(bonds, nodes, left, right):
    """The sum over bonds for nodes at cell centres; an end's sign is that of its mirror."""
    matrix = -2 * bonds.sum() * np.eye(nodes)
    for i in range(nodes):
        for q, weight in enumerate(bonds, 1):
            matrix[i, max(i - q, q - i - 1)] += weight * (1 if i >= q else left)
            matrix[i, min(i + q, 2 * nodes - 1 - i - q)] += weight * (1 if i + q < nodes else right)
    return matrix


@KERNELS
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_the_modes_solve_the_mirrored_lattice(kernel, signs):
    x = H * (np.arange(150) + 0.5)
    times = np.array([0, 0.07, 0.31, 1.0]) / C
    pulse, _ = make_packet(0.1 * CUTOFF, 0.5)
    experiment = nlk.Experiment(
        (0, 150 * H),
        *({1: nlk.Free(), -1: nlk.Fixed()}[sign] for sign in signs),
        force=lambda x, t: 1e9 * evaluate_gaussian(x - 200 * t) * pulse(t),
        initial_velocity=evaluate_gaussian,
        initial_displacement=lambda x: 4e-6 * evaluate_gaussian(x, 0.17),
    )
    springs, dampers = (assemble_chain(b, 150, *signs) for b in (kernel.weights, kernel.damping))

    def compute_rates(t, state):
        u, v = state.reshape(2, -1)
        return np.append(v, (springs @ u + dampers @ v + experiment.force(x, t)) / 2700)

    start = np.append(experiment.initial_displacement(x), evaluate_gaussian(x))
    expected = scipy.integrate.solve_ivp(
        compute_rates, times[[0, -1]], start, "DOP853", times, rtol=1e-9, atol=1e-14
    )
    record = nlk.simulate(kernel, experiment, times, x)
    assert raw_error(record.displacement, expected.y[:150].T) < 1e-5
    assert raw_error(record.velocity, expected.y[150:].T) < 1e-5


@KERNELS
def test_a_time_step_selects_central_differences(kernel):
    x = H * (np.arange(150) + 0.5)
    step = 0.9 * kernel.stable_time_step
    experiment = nlk.Experiment(
        (0, 150 * H),
        nlk.Fixed(),
        force=lambda x, t: 1e8 * evaluate_gaussian(x) * np.cos(1e5 * t),
        initial_velocity=evaluate_gaussian,
    )
    springs, dampers = (
        assemble_chain(b, 150, -1, 1) / 2700
        for b in (kernel.weights * step**2, kernel.damping * step / 2)
    )
    before = 0 * x
    u = (
        step * evaluate_gaussian(x)
        + step * dampers @ evaluate_gaussian(x)
        + experiment.force(x, 0) * step**2 / 5400
    )
    for n in range(1, 300):
        explicit = (
            2 * u
            - before
            + springs @ u
            - dampers @ before
            + experiment.force(x, n * step) * step**2 / 2700
        )
        before = u
        u = np.linalg.solve(np.eye(150) - dampers, explicit)
    record = nlk.simulate(kernel, experiment, 300 * step, x, time_step=step)
    assert raw_error(record.displacement[0], u) < 1e-6


def propagate_signal(kernel, load, times, distance):
    """A signal after it has travelled on the physical branch, by plain Fourier synthesis."""
    t = np.linspace(0, 8 * times[-1], 2**13, endpoint=False)
    omega = 2 * np.pi * np.fft.rfftfreq(len(t), t[1])
    omega = omega[omega < CUTOFF]
    spectrum = np.fft.rfft(load(t))[: len(omega)].conj() * 2 / len(t)
    waves = spectrum[:, None] * np.exp(1j * np.outer(kernel.wavenumber(omega), distance))
    return (np.exp(-1j * np.outer(times, omega)) @ waves).real


@KERNELS
@pytest.mark.parametrize(("far", "sign"), [(nlk.Free(), 1), (nlk.Fixed(), -1)])
@pytest.mark.parametrize("count", [3, 300], ids=["few times", "many times"])
def test_a_driven_pulse_crosses_several_times_as_its_images_say(kernel, far, sign, count):
    load, peak = make_packet(0.45 * CUTOFF)
    length = 0.2137
    times = np.linspace(peak, peak + 4.5 * length / C, count)
    x = np.linspace(0, length, 200)
    expected = sum(
        (-sign) ** n
        * (
            propagate_signal(kernel, load, times, 2 * n * length + x)
            + sign * propagate_signal(kernel, load, times, 2 * (n + 1) * length - x)
        )
        for n in range(4)
    )
    record = nlk.simulate(kernel, nlk.Experiment((0, length), nlk.Driven(load), far), times, x)
    assert raw_error(record.velocity, expected) < 1e-4
    assert record.velocity[:, 0] == pytest.approx(load(times), abs=1e-4)
    flipped = nlk.Experiment((0, length), far, nlk.Driven(load))
    assert raw_error(nlk.simulate(kernel, flipped, times, length - x).velocity, expected) < 1e-4


@KERNELS
@pytest.mark.parametrize("time_step", [None, 1e-8], ids=["exact", "stepped"])
def test_the_ends_meet_their_conditions_and_the_fields_agree(kernel, time_step):
    load, _ = make_packet(0.3 * CUTOFF, 1)
    z = 2 * kernel.impedance
    experiment = nlk.Experiment(
        (0, 0.2613),
        nlk.Loaded(lambda t: z * load(t)),
        nlk.Open(load, z),
        initial_velocity=evaluate_gaussian,
    )
    times = np.linspace(0, 0.45 / C, 1200)
    x = np.linspace(0, 0.2613, 700)
    record = nlk.simulate(kernel, experiment, times, x, time_step)
    assert record.stress[:, 0] / z == pytest.approx(load(times), abs=1e-3)
    assert record.velocity[:, -1] + record.stress[:, -1] / z == pytest.approx(
        2 * load(times), abs=1e-3
    )

    def differentiate_field(field, grid, axis):
        return scipy.interpolate.CubicSpline(grid, field, axis=axis)(grid, 1)

    assert raw_error(differentiate_field(record.displacement, times, 0), record.velocity) < 1e-3
    assert raw_error(differentiate_field(record.displacement, x, 1), record.strain) < 1e-3
    assert (
        raw_error(
            differentiate_field(record.stress, x, 1),
            2700 * differentiate_field(record.velocity, times, 0),
        )
        < 2e-3
    )


def test_open_ends_let_an_initial_pulse_go():
    experiment = nlk.Experiment(
        (0, 0.3),
        nlk.Open(),
        nlk.Open(),
        initial_velocity=lambda x: evaluate_gaussian(x, 0.15, 0.04),
    )
    record = nlk.simulate(SPRINGS, experiment, 0.4 / C, np.linspace(0, 0.3, 100))
    assert np.abs(record.velocity).max() < 2e-3


def test_ends_off_the_lattice_stay_where_they_are_put():
    experiment = nlk.Experiment(
        (0, 0.3007), nlk.Fixed(), nlk.Free(), initial_velocity=evaluate_gaussian
    )
    x = np.linspace(0, 0.3007, 100)
    exact, stepped = (nlk.simulate(SPRINGS, experiment, 1 / C, x, step) for step in (None, 2e-8))
    assert raw_error(stepped.velocity, exact.velocity) < 2e-3


def test_a_narrow_force_radiates_no_short_waves():
    kernel = nlk.learn(THREE, spacing=THREE.period / 4)
    load, peak = make_packet(0.85 * THREE.band_edge, 3)
    force = lambda x, t: evaluate_gaussian(x, 0.4, 1e-4) * load(t)  # noqa: E731
    x = np.linspace(0, 0.8, 2000)
    velocity = nlk.simulate(kernel, nlk.Experiment((0, 0.8), force=force), 2 * peak, x).velocity
    assert raw_error(nlk.measures.smoothed(velocity, x, 0.95 * THREE.period), velocity) < 1e-2


def test_the_amplitude_does_not_depend_on_the_grid():
    load, peak = make_packet(0.3 * THREE.band_edge)
    experiment = nlk.Experiment(
        (0, 1),
        nlk.Loaded(lambda t: 1e7 * load(t)),
        force=lambda x, t: 1e11 * evaluate_gaussian(x, 0.5, 1e-4) * load(t),
    )
    coarse, fine = (
        nlk.simulate(
            nlk.learn(THREE, tolerance=1e-4, spacing=h),
            experiment,
            2 * peak,
            np.linspace(0, 1, 500),
        )
        for h in (THREE.period, THREE.period / 5)
    )
    assert raw_error(coarse.velocity, fine.velocity) < 2e-3


@KERNELS
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("field", ["displacement", "velocity"])
def test_a_boundary_layer_reproduces_the_run_that_it_follows(kernel, side, field):
    load, peak = make_packet(0.3 * CUTOFF, 1)
    driven = nlk.Experiment((0, 0.1507), nlk.Driven(load), nlk.Loaded(lambda t: 1e7 * load(t)))
    times = np.linspace(0, peak + 0.2 / C, 900)
    x = np.linspace(0, 0.1507, 400)
    whole = nlk.simulate(kernel, driven, times, x)
    recorded = nlk.Recorded(nlk.Record(times, x, **{field: whole.fields[field]}))
    inner = nlk.simulate(kernel, replace(driven, **{side: recorded}), times[::40], x)
    for name, values in inner.fields.items():
        expected = whole.fields[name][::40]
        assert np.abs(values - expected).max() < 1e-2 * np.abs(expected).max(), name


def test_a_stretched_bar_between_fixed_ends_stays_still():
    experiment = nlk.Experiment(
        (0, 0.1), nlk.Fixed(), nlk.Fixed(), initial_displacement=lambda x: 1e-5 + 1e-3 * x
    )
    x = np.linspace(0, 0.1, 20)
    record = nlk.simulate(SPRINGS, experiment, 1e-4, x)
    assert record.displacement[0] == pytest.approx(1e-5 + 1e-3 * x)
    assert record.stress == pytest.approx(1e-3 * 2700 * C**2)


@KERNELS
def test_a_steady_force_accelerates_the_bar_as_a_whole(kernel):
    record = nlk.simulate(
        kernel, nlk.Experiment((0, 0.1), force=lambda x, t: 5400), 1e-4, [0, 0.03]
    )
    assert record.velocity == pytest.approx(
        2e-4, rel=1e-5
    ) and record.displacement == pytest.approx(1e-8, rel=1e-4)


@KERNELS
def test_the_stable_time_step_is_stable(kernel):
    impacted = nlk.Experiment((0, 0.1), initial_velocity=lambda x: x < 0.0313)
    step = kernel.stable_time_step
    record = nlk.simulate(kernel, impacted, 5000 * step, np.linspace(0, 0.1, 51), step)
    assert np.abs(record.velocity).max() < 3


def test_heavy_damping_only_takes_energy():
    kernel = nlk.Kernel(H, SPRINGS.weights, 2700, 2000 * DAMPED.damping)
    x = H * (np.arange(150) + 0.5)
    record = nlk.simulate(
        kernel,
        nlk.Experiment((0, 0.3), initial_velocity=evaluate_gaussian),
        np.linspace(0, 1e-3, 30),
        x,
    )
    springs = assemble_chain(kernel.weights, 150, 1, 1)
    energy = [2700 * v @ v - u @ springs @ u for u, v in zip(record.displacement, record.velocity)]
    assert (np.diff(energy) < 1e-9 * energy[0]).all() and energy[-1] < 0.5 * energy[0]
