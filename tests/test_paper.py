import numpy as np
import pytest
from materials import THREE

import nlk
from nlk import paper
from nlk.measures import group_velocity_error, smoothed_error

pytestmark = pytest.mark.filterwarnings("ignore::nlk.OutOfBandWarning")

BAR = paper.bar()
CONSTANT = paper.constant_kernel()


@pytest.fixture(scope="module")
def records():
    return paper.training_data()


@pytest.fixture(scope="module")
def learned(records):
    return paper.fit(records=records)


def simulate_packet(omega, time, *kernels):
    """Return distances from the driven end, and the velocity on the DNS and on each kernel."""
    x = np.linspace(-133.3, 133.3, 5333)
    experiment = paper.with_boundary_layer(paper.wave_packet(omega), time)
    records = [nlk.simulate(BAR, paper.wave_packet(omega), time, x)]
    records += [nlk.simulate(kernel, experiment, time, x, paper.TIME_STEP) for kernel in kernels]
    return x - x[0], np.array([record.velocity[0] for record in records])


def test_learned_kernel_has_the_published_properties(learned):
    assert learned.is_stable
    assert learned.bonds == 24
    assert learned.values.min() < 0 < learned.values.max()
    assert [learned.moment(2), learned.moment(4)] == pytest.approx([0.4, 0.00576], rel=2e-4)
    assert group_velocity_error(learned, BAR) <= 0.08
    assert group_velocity_error(CONSTANT, BAR) == pytest.approx(0.327, abs=1e-3)
    assert learned.highest_frequency <= 1.15 * BAR.band_edge


def test_report_gives_the_true_error_and_the_coefficients(learned):
    report = learned.report
    assert report.max_omega == pytest.approx(0.95 * 5 * np.arccos(2 / 3))
    assert report.error == pytest.approx(group_velocity_error(learned, BAR))
    rebuilt = nlk.Kernel.bernstein(report.coefficients, paper.HORIZON, paper.SPACING, density=1)
    assert rebuilt.weights == pytest.approx(learned.weights)


@pytest.mark.parametrize("subset", [slice(0, 20, 2), slice(20, 31), slice(0, 31, 3)])
def test_bound_from_the_records_covers_the_true_error(records, subset):
    kernel = nlk.train(
        records[subset], horizon=1.2, wave_speed=0.4**0.5, curvature=-0.0056921, density=1
    )
    omega = np.linspace(0, kernel.report.max_omega, 200)
    errors = np.abs(kernel.group_velocity(omega) - BAR.group_velocity(omega)) / BAR.wave_speed
    assert kernel.report.max_omega > 0.4 * BAR.band_edge
    assert errors.max() <= kernel.report.error


@pytest.mark.parametrize(("horizon", "degree"), [(1.5, 24), (1.2, 48)])
def test_larger_model_is_no_worse(records, learned, horizon, degree):
    kernel = paper.fit(horizon, records=records, degree=degree)
    assert group_velocity_error(kernel, BAR) <= group_velocity_error(learned, BAR)


@pytest.mark.parametrize(("horizon", "degree"), [(2.0, 24), (2.4, 48)])
def test_horizon_at_which_the_penalty_dominates_is_refused(records, horizon, degree):
    with pytest.raises(ValueError, match=rf"horizon={horizon:g} .* fifth power"):
        paper.fit(horizon, records=records, degree=degree)


def test_set_up_scales_to_another_bar():
    records = paper.training_data(bar=THREE)
    kernel = paper.fit(records=records, bar=THREE)
    assert kernel.spacing == pytest.approx(THREE.period / 8)
    assert kernel.density == THREE.density
    assert kernel.report.max_omega > 0.9 * THREE.band_edge
    assert group_velocity_error(kernel, THREE) < 0.15


def test_records_of_another_bar_are_refused(records):
    softer_bar = nlk.Bar.periodic([nlk.Layer(0.2, 1, 1), nlk.Layer(0.2, 0.2, 1)])
    with pytest.raises(ValueError, match="the records' own bar"):
        paper.fit(records=records, bar=softer_bar)


def test_only_the_learned_kernel_slows_the_packet_near_the_band_edge(learned):
    x, velocities = simulate_packet(3.9, 320, learned, CONSTANT)
    dns_centre, learned_centre, constant_centre = velocities**2 @ x / (velocities**2).sum(axis=1)
    assert learned_centre == pytest.approx(dns_centre, rel=0.05)
    assert constant_centre > 1.25 * dns_centre


def test_only_the_learned_kernel_stops_the_packet_in_the_stop_band(learned):
    x, velocities = simulate_packet(5, 100, learned, CONSTANT)
    dns_peak, learned_peak, constant_peak = np.abs(velocities[:, x > 10]).max(axis=1)
    assert max(dns_peak, learned_peak) < 0.005
    assert constant_peak > 0.05


@pytest.mark.parametrize("time_step", [None, paper.TIME_STEP])
def test_learned_kernel_follows_the_impact(learned, time_step):
    x = np.linspace(-266.6, 266.6, 10_665)
    model = nlk.simulate(learned, paper.impact(), 20, x, time_step)
    dns = nlk.simulate(BAR, paper.impact(), 20, x)
    assert smoothed_error(model.velocity, dns.velocity, x, BAR.period) <= 0.06


def test_literal_training_misses_the_band_edge_and_reports_it():
    kernel = paper.literal_fit()
    assert kernel.highest_frequency > 2 * BAR.band_edge
    assert kernel.report.max_omega < 0.85 * BAR.band_edge
