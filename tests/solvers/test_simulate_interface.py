from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from exact import compute_errors
from materials import STEEL, THREE, make_packet

import nlk

KINDS = pytest.mark.parametrize("kind", ["bar", "kernel", "two-scale"])
LOAD, PEAK = make_packet(0.4 * THREE.band_edge, 1)
DRIVEN = nlk.Experiment((0, 0.2), nlk.Driven(LOAD))


@cache
def make_medium(kind, bar=THREE):
    kernel = nlk.learn(bar)
    return {"bar": bar, "kernel": kernel, "two-scale": nlk.TwoScale(kernel, bar)}[kind]


@KINDS
@pytest.mark.filterwarnings("ignore::nlk.OutOfBandWarning")
def test_results_do_not_depend_on_the_units(kind):
    def simulate_in_units(metre, second, kilogram):
        pascal = kilogram / metre / second**2
        density = kilogram / metre**3
        bar = nlk.Bar.periodic(
            [
                nlk.Layer(a.thickness * metre, a.modulus * pascal, a.density * density)
                for a in THREE.layers
            ]
        )
        experiment = nlk.Experiment(
            (0, 0.2 * metre),
            nlk.Loaded(lambda t: 1e7 * pascal * LOAD(t / second)),
            nlk.Open(),
            force=lambda x, t: (
                1e8 * pascal / metre * np.exp(-((x / metre / 0.02 - 4) ** 2)) * LOAD(t / second)
            ),
            initial_velocity=lambda x: metre / second * np.exp(-((x / metre / 0.02 - 5) ** 2)),
        )
        record = nlk.simulate(
            make_medium(kind, bar), experiment, 1.3 * PEAK * second, np.linspace(0, 0.2, 50) * metre
        )
        fields = (
            record.velocity * second / metre,
            record.displacement / metre,
            record.stress / pascal,
        )
        return nlk.Record(record.times, record.points, *fields, record.strain)

    assert (
        max(compute_errors(simulate_in_units(1e3, 1e6, 1e-3), simulate_in_units(1, 1, 1)).values())
        < 1e-5
    )


@KINDS
def test_times_and_points_come_back_in_the_order_given(kind):
    times = PEAK * np.array([1.5, 0, 1.2, 1.5])
    points = [0.05, 0.0, 0.2, 0.01]
    record = nlk.simulate(make_medium(kind), DRIVEN, list(times), points)
    ordered = nlk.simulate(make_medium(kind), DRIVEN, np.sort(times), np.sort(points))
    assert list(record.times) == list(times) and record.experiment is DRIVEN
    for name, field in record.fields.items():
        expected = ordered.fields[name][np.ix_([2, 0, 1, 3], [2, 0, 3, 1])]
        assert field == pytest.approx(expected, abs=1e-5 * np.abs(field).max())


@KINDS
@pytest.mark.parametrize("name", ["velocity", "displacement", "stress", "strain"])
def test_only_the_fields_asked_for_are_kept(kind, name):
    one, every = (
        nlk.simulate(make_medium(kind), DRIVEN, 1.2 * PEAK, 0.01, **keep)
        for keep in ({"fields": name}, {})
    )
    assert list(one.fields) == [name] and one.fields[name] == pytest.approx(every.fields[name])


@KINDS
def test_no_load_no_motion_and_time_zero_is_the_initial_state(kind):
    assert not nlk.simulate(
        make_medium(kind), nlk.Experiment((0, 1)), [0, 1e-3], [0, 1]
    ).velocity.any()
    moving = nlk.Experiment(
        (0, 1), initial_velocity=lambda x: 2.0, initial_displacement=lambda x: 1e-3
    )
    record = nlk.simulate(make_medium(kind), moving, 0, [0, 0.4, 1])
    assert record.velocity == pytest.approx(2, rel=1e-4) and record.displacement == pytest.approx(
        1e-3, rel=1e-4
    )


@KINDS
@pytest.mark.parametrize("last", [1e-300, 1e-9, 0.3, 0.6, 0.9, 1.0, 1.3])
def test_the_last_time_requested_does_not_change_the_answer(kind, last):
    x = np.linspace(0, 0.05, 20)
    early, late = (
        nlk.simulate(make_medium(kind), DRIVEN, PEAK * np.array([last, n]), x) for n in (0, 3)
    )
    assert early.velocity[0] == pytest.approx(late.velocity[0], abs=3e-4)


@pytest.mark.parametrize("kind", ["bar", "two-scale"])
def test_without_a_horizon_a_recorded_end_is_a_driven_one(kind):
    times = np.linspace(0, 2 * PEAK, 600)
    whole = nlk.simulate(make_medium(kind), DRIVEN, times, [0, 0.1])
    again = nlk.simulate(
        make_medium(kind), replace(DRIVEN, left=nlk.Recorded(whole)), times, [0, 0.1]
    )
    assert max(compute_errors(again, whole).values()) < 1e-3


@KINDS
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"points": [0.21]}, "0.21 lies outside the domain"),
        ({"times": [-1]}, "must not be negative"),
        ({"times": [np.nan]}, "times must be finite"),
        ({"points": []}, "points must be a flat list"),
        ({"time_step": 0}, "time_step must be positive"),
        ({"fields": "speed"}, "fields must be some of"),
        ({"fields": None}, "fields must be some of"),
        ({"times": np.zeros(10**5), "points": np.zeros(10**5)}, "too large for memory"),
        ({"times": [1e4]}, "shorten the time"),
        (
            {"experiment": nlk.Experiment((0, 1e9), initial_velocity=lambda x: 1)},
            "too large for memory",
        ),
        ({"experiment": nlk.Experiment((0, 1), force=lambda x, t: x * np.nan)}, "force .* finite"),
        (
            {"experiment": nlk.Experiment((0, 1), nlk.Driven(lambda t: 1 if t < 1 else 0))},
            "np.where",
        ),
    ],
)
def test_bad_requests_are_refused(kind, changes, cause):
    with pytest.raises(ValueError, match=cause):
        nlk.simulate(
            **{"medium": make_medium(kind), "experiment": DRIVEN, "times": PEAK, "points": 0}
            | changes
        )


def test_bad_media_are_refused():
    kernel = make_medium("kernel")
    with pytest.raises(ValueError, match="exceeds the kernel's stable time step"):
        nlk.simulate(kernel, DRIVEN, PEAK, 0, 1.001 * kernel.stable_time_step)
    with pytest.raises(ValueError, match="unstable"):
        nlk.simulate(nlk.Kernel(0.01, [-0.1, 1], 1), DRIVEN, PEAK, 0)
    with pytest.raises(ValueError, match=r"domain=\(0, bar.length\)"):
        nlk.simulate(nlk.Bar([STEEL]), DRIVEN, PEAK, 0)
    short = nlk.Recorded(nlk.Record([0, PEAK / 2], [0, 0.2], velocity=np.ones((2, 2))))
    with pytest.raises(ValueError, match="needs times from 0"):
        nlk.simulate(kernel, replace(DRIVEN, left=short), PEAK, 0)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nlk.Experiment((1, 0)), "left < right"),
        (lambda: nlk.Experiment((0, 1), left=nlk.Free), "must be an end"),
        (lambda: nlk.Experiment((0, 1), force=3), "must be a function"),
        (lambda: nlk.Driven(1.0), "must be a function"),
        (lambda: nlk.Open(impedance=-1), "impedance"),
        (lambda: nlk.Record([0, 1], [0], velocity=[[1, 2]]), r"indexed \[time, point\]"),
        (lambda: nlk.Record([0], [0]), "at least one"),
    ],
)
def test_bad_experiments_are_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
