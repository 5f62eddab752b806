from dataclasses import replace

import numpy as np
import pytest

import nlk
from nlk.learning.rollout import Rollout

SPACING = 1e-3
TIME_STEP = 5e-8
DENSITY = 2700
COEFFICIENTS = np.array([9, 5, -1, 2, 1]) * 2e11
PLANTED = nlk.Kernel.bernstein(COEFFICIENTS, 8 * SPACING, SPACING, DENSITY)


def make_settings(kernel, **overrides):
    """Return the arguments with which `train` can reproduce `kernel`."""
    speed = kernel.wave_speed
    return {
        "horizon": kernel.horizon,
        "wave_speed": speed,
        "curvature": -kernel.moment(4) / (4 * kernel.density * speed**3),
        "density": kernel.density,
        "degree": 4,
    } | overrides


def integrate_central_differences(width, step_count, kernel=PLANTED):
    """Return a record of `kernel` under a Gaussian force, from its tenth step on."""
    x = SPACING * np.arange(120)
    source = nlk.Source(lambda x: np.exp(-(((x - 0.06) / width) ** 2)), lambda t: np.cos(2e6 * t))
    stencil = np.concatenate([kernel.weights[::-1], [-2 * kernel.weights.sum()], kernel.weights])
    u = [0 * x, 0 * x]
    for n in range(1, step_count):
        force = np.convolve(u[-1], stencil, "same") + source(x, n * TIME_STEP)
        u.append(2 * u[-1] - u[-2] + TIME_STEP**2 * force / DENSITY)
    experiment = nlk.Experiment((0, x[-1]), force=[source])
    times = TIME_STEP * np.arange(10, step_count + 1)
    return nlk.Record(times, x, displacement=u[10:], experiment=experiment)


RECORDS = [
    integrate_central_differences(2 * SPACING, 80),
    integrate_central_differences(5 * SPACING, 60),
]


def test_planted_kernel_and_its_coefficients_are_recovered():
    kernel = nlk.train(RECORDS, **make_settings(PLANTED, regularisation=0))
    assert kernel.spacing == SPACING
    assert kernel.weights == pytest.approx(PLANTED.weights, rel=1e-4)
    assert kernel.report.coefficients == pytest.approx(COEFFICIENTS, rel=1e-3)
    assert kernel.report.max_omega > 0.8 * PLANTED.branch_top[1]


def test_long_horizon_that_the_records_need_is_accepted():
    planted = nlk.Kernel.bernstein(COEFFICIENTS, 32 * SPACING, SPACING, DENSITY)
    record = integrate_central_differences(2 * SPACING, 80, planted)
    kernel = nlk.train(record, **make_settings(planted, regularisation=0))
    assert kernel.weights == pytest.approx(planted.weights, rel=1e-3)


def test_report_has_the_last_loss_and_survives_saving(tmp_path):
    losses = []
    settings = make_settings(PLANTED, callback=lambda kernel, loss: losses.append(loss))
    kernel = nlk.train(RECORDS, **settings)
    assert kernel.report.loss == pytest.approx(losses[-1])
    kernel.save(tmp_path / "kernel.json")
    assert nlk.Kernel.load(tmp_path / "kernel.json") == kernel


@pytest.mark.parametrize("seed", range(5))
def test_report_covers_the_error_from_wrong_moments(seed):
    rng = np.random.default_rng(seed)
    settings = make_settings(PLANTED, degree=int(rng.integers(1, 5)))
    settings["wave_speed"] *= rng.uniform(0.95, 1.05)
    settings["curvature"] *= rng.uniform(0.7, 1.3)
    kernel = nlk.train(RECORDS, **settings)
    omega = np.linspace(0, kernel.report.max_omega, 200)
    errors = np.abs(kernel.group_velocity(omega) - PLANTED.group_velocity(omega))
    assert errors.max() / PLANTED.wave_speed < 1.5 * kernel.report.error


def test_report_names_a_wave_speed_that_contradicts_the_records():
    report = nlk.train(
        RECORDS, **make_settings(PLANTED, wave_speed=1.3 * PLANTED.wave_speed)
    ).report
    assert report.error > report.tolerance
    assert "wave_speed" in report.limited_by


def test_adjoint_gradient_agrees_with_finite_differences():
    rollout = Rollout(RECORDS, PLANTED.horizon, DENSITY)
    weights = PLANTED.weights * np.random.default_rng(0).uniform(0.7, 1.3, PLANTED.bonds)
    expected = [
        (rollout.loss(weights + step)[0] - rollout.loss(weights - step)[0]) / (2 * step.sum())
        for step in 1e-6 * np.diag(weights)
    ]
    assert rollout.loss(weights)[1] == pytest.approx(expected, rel=1e-5, abs=0)


def convert_to_millimetres_and_microseconds(record):
    """Return the record in those units, with masses in milligrams."""
    evaluate_force = record.experiment.evaluate_force
    return nlk.Record(
        record.times * 1e6,
        record.points * 1e3,
        displacement=record.displacement * 1e3,
        experiment=nlk.Experiment(
            (0, 119), force=lambda x, t: evaluate_force(x / 1e3, t / 1e6) * 1e-12
        ),
    )


def test_regularisation_is_independent_of_the_units():
    expected = nlk.train(RECORDS, **make_settings(PLANTED, regularisation=1e3))
    assert expected.weights != pytest.approx(PLANTED.weights, rel=1e-2)
    actual = nlk.train(
        map(convert_to_millimetres_and_microseconds, RECORDS),
        **make_settings(nlk.Kernel(1, PLANTED.weights * 1e-15, DENSITY * 1e-3), regularisation=1e3),
    )
    assert actual.weights == pytest.approx(expected.weights * 1e-15, rel=1e-3)
    assert actual.report.loss == pytest.approx(expected.report.loss, rel=1e-4)


@pytest.mark.parametrize(
    ("records", "overrides", "message"),
    [
        ([], {}, "one or more Record"),
        (None, {}, "one or more Record"),
        (replace(RECORDS[0], experiment=None), {}, "does not know its experiment"),
        (replace(RECORDS[0], times=RECORDS[0].times ** 2), {}, "evenly spaced"),
        (RECORDS, {"horizon": SPACING / 2}, "below the spacing"),
        (RECORDS, {"horizon": SPACING}, "one bond"),
        (RECORDS, {"horizon": 70 * SPACING}, "record more points"),
        (RECORDS, {"degree": 0}, "degree must be an integer"),
        (RECORDS, {"regularisation": -1}, "must not be negative"),
        (RECORDS, {"wave_speed": 1e9}, "diverged"),
    ],
)
def test_bad_input_is_refused(records, overrides, message):
    with pytest.raises(ValueError, match=message):
        nlk.train(records, **make_settings(PLANTED, **overrides))
