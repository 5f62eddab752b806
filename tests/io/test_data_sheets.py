"""Elastic constants and loss in a table of layers."""

import math

import pytest

import nlk

# Lamé constants λ = 60 GPa and G = 40 GPa, and a density of 4000 kg/m³.
MODULI = {"plate": 140e9, "rod": 104e9, "shear": 40e9}
CONSTANTS = {
    "E (GPa)": 104,
    "modulus (GPa)": 104,
    "Poisson's ratio": 0.3,
    "nu": 0.3,
    "v": 0.3,
    "G (GPa)": 40,
    "C11 (GPa)": 140,
    "Vp (m/s)": math.sqrt(140e9 / 4000),
    "longitudinal speed (km/s)": math.sqrt(140 / 4),
    "shear wave speed (m/s)": math.sqrt(40e9 / 4000),
}
PLAIN = "h (mm),modulus (GPa),rho (kg/m3),{}\n5,279,7800,{}\n5,7.61,1180,{}\n"


@pytest.mark.parametrize("wave", MODULI)
@pytest.mark.parametrize(
    "names",
    [
        ("E (GPa)", "Poisson's ratio"),
        ("modulus (GPa)", "v"),
        ("E (GPa)", "G (GPa)"),
        ("G (GPa)", "nu"),
        ("C11 (GPa)", "nu"),
        ("Vp (m/s)", "shear wave speed (m/s)"),
        ("longitudinal speed (km/s)", "nu"),
        ("E (GPa)", "nu", "G (GPa)", "Vp (m/s)", "shear wave speed (m/s)"),
    ],
)
def test_any_two_constants_give_each_wave(write_file, names, wave):
    cells = ",".join(str(CONSTANTS[name]) for name in names)
    path = write_file(f"h (mm),rho (kg/m3),{','.join(names)}\n5,4000,{cells}\n")
    assert nlk.read_layers(path, wave=wave)[0].modulus == pytest.approx(MODULI[wave])


def test_a_fluid_layer_carries_plate_waves_only(write_file):
    path = write_file("h (mm),rho (kg/m3),Vp (m/s),Vs (m/s)\n5,7800,5900,3200\n5,1000,1500,0\n")
    assert nlk.read_layers(path, wave="plate")[1].wave_speed == pytest.approx(1500)
    assert nlk.read_layers(path)[1].wave_speed == pytest.approx(1500)
    with pytest.raises(ValueError, match=r"row 3.*wave='shear' needs"):
        nlk.read_layers(path, wave="shear")


@pytest.mark.parametrize(
    ("header", "cells", "wave", "cause"),
    [
        ("E (GPa),G (GPa)", "104,40", None, "wave='plate'"),
        ("E (GPa),note", "104,a", "plate", "two other constants"),
        ("E (GPa),nu", "104,0.7", "rod", "between -1 and 0.5"),
        ("E (GPa),nu", "104,0.5", "plate", "below 0.5"),
        ("Vp (m/s),Vs (m/s)", "3000,2900", "rod", "no isotropic solid"),
        ("E (GPa),nu,Vp (m/s)", "104,0.3,7000", "plate", "other constants imply"),
        ("E (GPa),nu", "104,0.3", "beam", "wave must be"),
    ],
)
def test_missing_or_conflicting_constants_are_refused(write_file, header, cells, wave, cause):
    with pytest.raises(ValueError, match=cause):
        nlk.read_layers(write_file(f"h (mm),rho (kg/m3),{header}\n5,4000,{cells}\n"), wave=wave)


@pytest.mark.parametrize(
    "column",
    [
        ("Q", "", 25),
        ("Quality factor", "inf", 25),
        ("Q-factor", "-", 25),
        ("tan δ", 0, 0.04),
        ("tan(delta)", 0, 0.04),
        ("loss factor (%)", 0, 4),
        ("loss_tangent", "", 0.04),
        ("eta", "", 0.04),
    ],
)
def test_loss_needs_its_reference_frequency(write_file, column):
    path = write_file(PLAIN.format(*column))
    with pytest.raises(ValueError, match="reference_omega="):
        nlk.read_layers(path)
    steel, epoxy = nlk.read_layers(path, reference_omega=1e6)
    assert steel == nlk.Layer(5e-3, 279e9, 7800)
    assert (epoxy.quality_factor, epoxy.reference_omega) == pytest.approx((25, 1e6))


@pytest.mark.parametrize(
    "column",
    [("Q at 2 MHz", "", 25), ("Q (2 MHz)", "", 25), ("Q,frequency (MHz)", ",", "25,2")],
)
def test_a_frequency_in_the_table_does_not_replace_reference_omega(write_file, column):
    path = write_file(PLAIN.format(*column))
    with pytest.raises(ValueError, match="reference_omega="):
        nlk.read_layers(path)
    assert nlk.read_layers(path, reference_omega=5)[1].reference_omega == 5


@pytest.mark.parametrize(
    "name",
    [
        "attenuation (dB/cm)",
        "damping ratio",
        "1/Q",
        "E'' (GPa)",
        "loss modulus (GPa)",
        "alpha (Np/m)",
        "loss (dB)",
    ],
)
def test_other_measures_of_loss_are_never_dropped(write_file, name):
    path = write_file(PLAIN.format(name, 0.001, 0.04))
    with pytest.raises(ValueError, match="describes loss"):
        nlk.read_layers(path, reference_omega=1e6)
    assert not nlk.Bar(nlk.read_layers(path, headers={name: None})).is_lossy
