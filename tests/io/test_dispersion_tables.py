from math import pi, tau

import numpy as np
import pytest

import nlk

PER_CM, MEV = tau * 29.9792458e9, tau * 241.798924e9  # rad/s
ROWS = "\n0.5,2,0.1\n1.5,5,0.2\n"


@pytest.mark.parametrize(
    ("header", "k_unit", "omega_unit", "sigma_unit"),
    [
        ("k,omega,sigma", 1, 1, 1),
        ("q (1/Å),f (THz),±", 1e10, tau * 1e12, tau * 1e12),
        ("Q [A^-1],Frequency [THZ],Error [GHZ]", 1e10, tau * 1e12, tau * 1e9),
        ("k (rad/mm),ω (rad/µs),σ_ω (rad/s)", 1e3, 1e6, 1),
        ("wavenumber (1/m),frequency (kHz),+/- (Hz)", 1, tau * 1e3, tau),
        ("k_rad_per_m,freq_mhz,freq_err_mhz", 1, tau * 1e6, tau * 1e6),
        ("k (cycles/mm),angular frequency (1/s),uncertainty (Hz)", tau * 1e3, 1, tau),
        ("wave vector / nm⁻¹,ω/2π (GHz),std", 1e9, tau * 1e9, tau * 1e9),
        ("k (1/m),f (1/s),df (1/s)", 1, tau, tau),
        ("k (1/m),f (Hz),frequency error", 1, tau, tau),
        ("q (Å⁻¹),frequency (cm⁻¹),error (cm-1)", 1e10, PER_CM, PER_CM),
        ("q (1/nm),wavenumber (cm-1),sigma", 1e9, PER_CM, PER_CM),
        ("q (1/angstrom),Energy (meV),dE (meV)", 1e10, MEV, MEV),
        ("q (2π/(3.615 Å)),LA (THz),± (THz)", tau / 3.615e-10, tau * 1e12, tau * 1e12),
        ("k (1/m),omega (Mrad/s),error (Grad/s)", 1, 1e6, 1e9),
        ("k (1/nm),omega (Trad/s),error (mrad/s)", 1e9, 1e12, 1e-3),
        ("k (1/m),f (Mcycle/s),error (mHz)", 1, tau * 1e6, tau * 1e-3),
        ("q (1/nm),energy (μeV),error (meV)", 1e9, MEV / 1000, MEV),
        ("q (1/nm),frequency (megahertz),error (kilohertz)", 1e9, tau * 1e6, tau * 1e3),
        ("k (pi/nm),nu_THz,sigma_THz", pi * 1e9, tau * 1e12, tau * 1e12),
        ("k (1/m),frequency (10^3 rad/s),error (%)", 1, 1e3, np.array([20, 50])),
    ],
)
def test_cycles_and_radians_are_kept_apart(write_file, header, k_unit, omega_unit, sigma_unit):
    curve = nlk.read_dispersion(write_file(header + ROWS))
    assert curve.wavenumber / k_unit == pytest.approx([0.5, 1.5])
    assert curve.omega / omega_unit == pytest.approx([2, 5])
    assert curve.sigma / sigma_unit == pytest.approx([0.1, 0.2])


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("k,frequency,x", r"cycles or in radians per unit time"),
        ("k (1/m),frequency (1/s),x", "cycles or in radians"),
        ("k (1/m),omega (THz),x", r"name says radians"),
        ("k (1/m),omega (hertz),x", "name says radians"),
        ("k (1/m),f (THz),x", "no wave has"),
        ("k (1/m),omega (rad/s) x 1000,x", "no unit of"),
        ("k,f (Hz),x", "names no unit"),
        ("q (1/nm),frequency (THz),TA (THz)", "could each be the frequency"),
        ("wavenumber (cm-1),f (kHz),x", "cycles or radians"),
        ("q (2π/a),f (THz),x", "lattice constant"),
        ("q (r.l.u.),f (THz),x", "lattice constant"),
        ("reduced wavevector,f (Hz),x", "lattice constant"),
        ("q,f (THz),x", "names no unit"),
        ("q (1/nm),LA (THz),TA (THz)", "could each be the frequency"),
        ("k,omega,omega2", "could each be the frequency"),
        ("k (1/m),f (Hz),2 sigma (Hz)", "no standard uncertainty"),
        ("k (1/m),f (Hz),error 95% CI (Hz)", "no standard uncertainty"),
        ("phase,f,x", "no column of wavelength"),
        ("q (1/nm),x,y", "no column of frequency"),
    ],
)
def test_an_open_header_is_asked_about_and_can_be_resolved(write_file, header, cause):
    path = write_file(header + ROWS)
    with pytest.raises(ValueError, match=cause):
        nlk.read_dispersion(path)
    remedy = dict(zip(header.split(","), ["k (rad/m)", "f (Hz)", None]))
    assert nlk.read_dispersion(path, headers=remedy).omega == pytest.approx([2 * tau, 5 * tau])


@pytest.mark.parametrize(
    "text",
    [
        "f (kHz),phase velocity (km/s)\n50,2",
        "wavelength (mm),f (kHz)\n40,50",
        "k (cycles/m),f (kHz),omega (rad/s),k error\n25,50,314159,1",
    ],
)
def test_other_ways_to_give_a_point(write_file, text):
    curve = nlk.read_dispersion(write_file(text))
    assert (*curve.wavenumber, *curve.omega) == pytest.approx((25 * tau, 50e3 * tau))
    assert curve.sigma is None


def test_the_uncertainty_is_that_of_the_frequency(write_file):
    curve = nlk.read_dispersion(write_file("k,±,omega,±\n0,,0,\n1,0.5,2,0.1\n"))
    assert curve.sigma.tolist() == [0, 0.1]
    assert nlk.read_dispersion(write_file("k,omega,±\n1,2,\n2,3,\n")).sigma is None
    with pytest.raises(ValueError, match="row 3, column 3"):
        nlk.read_dispersion(write_file("k,omega,±\n1,2,0.1\n2,3,\n"))


@pytest.mark.parametrize("uncertainty", ["± (m/s)", "±", "velocity error (m/s)"])
def test_uncertainty_of_a_phase_velocity_becomes_that_of_omega(write_file, uncertainty):
    path = write_file(f"f (kHz),phase velocity (m/s),{uncertainty}\n10,2000,20\n20,1900,38\n")
    curve = nlk.read_dispersion(path)
    assert curve.sigma / curve.omega == pytest.approx([0.01, 0.02])


@pytest.mark.parametrize("order", ["stacked", "interleaved", "folded"])
def test_two_branches_are_refused(write_file, order):
    first = [(k, 2 * k) for k in range(1, 7)]
    second = [(k, 30 - k) for k in range(1, 7)]
    rows = {
        "stacked": first + second,
        "interleaved": sorted(first + second),
        "folded": first + second[::-1],
    }[order]
    with pytest.raises(ValueError, match="2 branches"):
        nlk.read_dispersion(write_file("k,omega\n" + "".join(f"{k},{w}\n" for k, w in rows)))


def test_labelled_branches_are_refused_but_numbered_resonances_are_read(write_file):
    with pytest.raises(ValueError, match="2 branches"):
        nlk.read_dispersion(write_file("k,omega,mode\n1,5,A0\n2,9,A0\n3,50,S0\n4,66,S0\n"))
    assert len(nlk.read_dispersion(write_file("mode,k,omega\n1,1,5\n2,2,9\n")).omega) == 2


@pytest.mark.parametrize("seed", range(12))
def test_repeated_or_shuffled_points_are_one_branch(write_file, seed):
    rng = np.random.default_rng(seed)
    k = np.linspace(0, 3, 8)
    k = [np.tile(k, 3), np.repeat(k, 3), rng.permutation(k), np.r_[-k[::-1], k]][seed % 4]
    omega = np.abs(np.sin(k / 2)) * rng.normal(1, 0.02, len(k))
    path = write_file("k,omega\n" + "".join(f"{a},{b}\n" for a, b in zip(k, omega)))
    assert nlk.read_dispersion(path).omega == pytest.approx(omega)
