import subprocess
import sys
from dataclasses import astuple

import numpy as np
import openpyxl
import pytest

import nlk

SI = np.array([[3.1e-3, 279e9, 7800], [1.7e-3, 7.61e9, 1185]])
HEADER = "material,thickness (mm),modulus (GPa),density (kg/m³)\n"
ROWS = "steel,3.1,279,7800\nepoxy,1.7,7.61,1185\n"
CLEAN = HEADER + ROWS
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read_rows(path, **options):
    return np.array([astuple(layer)[:3] for layer in nlk.read_layers(path, **options)])


@pytest.mark.parametrize(
    ("header", "units"),
    [
        ("thickness,modulus,density", (1, 1, 1)),
        ("Thickness [mm],Young's modulus [GPa],Density [g/cm³]", (1e-3, 1e9, 1e3)),
        ("thickness_mm,E_GPa,rho_kg_m3", (1e-3, 1e9, 1)),
        ("layer_thickness_um,youngs_modulus_mpa,density_g_per_cc", (1e-6, 1e6, 1e3)),
        ("h / µm,E / GPa,ρ / kg m⁻³", (1e-6, 1e9, 1)),
        ("THICKNESS (MM),MODULUS (MPA),DENSITY (G/CM3)", (1e-3, 1e6, 1e3)),
        ("Thickness (Mm),Modulus (Gpa),Density (Kg/M3)", (1e-3, 1e9, 1)),
        ("t (in),E (Msi),density (lb/in^3)", (0.0254, 6.894757293e9, 27679.90471)),
        ("thickness (mil),E (ksi),rho (Mg/m3)", (2.54e-5, 6.894757293e6, 1e3)),
        ("thickness in cm,Young’s Modulus E (N/mm²),Density ρ (t/m³)", (1e-2, 1e6, 1e3)),
        ('"Thickness, nm",Elastic modulus (E) [10⁹ Pa],rho (×10³ kg·m⁻³)', (1e-9, 1e9, 1e3)),
        ("d/mm,M/GPa,rho/(g/cm3)", (1e-3, 1e9, 1e3)),
        ("L (m),C11 (1e9 Pa),density_gcm3", (1, 1e9, 1e3)),
        ("ThicknessMm,ModulusGPa,DensityKgM3", (1e-3, 1e9, 1)),
        ("thickness (um),modulus (mN/mm2),density (ton/m3)", (1e-6, 1e3, 1e3)),
        ("thickness (nm),modulus (nN/nm2),density (tonne/mm^3)", (1e-9, 1e9, 1e12)),
        ("thickness (1e-3 in),E / 10^9 Pa,density (lbf s^2/in^4)", (2.54e-5, 1e9, 10686895.2)),
        ("Thickness (Millimetres),modulus in gigapascals,density_kg_per_m3", (1e-3, 1e9, 1)),
        ("thickness_mm_nominal,E at 20 °C (GPa),density @ 23°C (kg/m3)", (1e-3, 1e9, 1)),
        ("thickness （mm）,modulus [GPa],density (kg.m-3)", (1e-3, 1e9, 1)),
    ],
)
def test_headers_give_the_units(write_file, header, units):
    rows = "".join(",".join(map(repr, row)) + "\n" for row in (SI / units).tolist())
    assert read_rows(write_file(f"{header}\n{rows}")) == pytest.approx(SI)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        GERMAN,
        GERMAN.replace("7800", "7.800").replace("1185", "1 185"),
        GERMAN.replace(";", "\t"),
        CLEAN.replace("3.1", '"3,1"').replace("1.7", '"1,7"').replace("7.61", '"7,61"'),
        CLEAN.replace("7800", '"7,800"'),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "\t\t").replace("steel\t", "steel"),
        CLEAN.replace(",", "   ").replace("steel", "mild steel"),
        "Laminate 7, 12 March, rev. 2\nthickness,measured\n\n" + CLEAN,
        "sep=;\n" + GERMAN,
        "# from the handbook\n" + HEADER + "\n# stiff\n" + ROWS + "# glass,1,70,2500\n,,,\n",
        "# h E rho\n# mm GPa kg/m3\n3.1 279 7800 # steel\n1.7 7.61 1185\n",
        "name,thickness,E,rho\n,mm,[GPa],(kg/m3)\n" + ROWS,
        HEADER + "# Au,1,79,19300\n" + ROWS,
        HEADER + ",-,-,-\n" + ROWS,
        "name thickness E rho\n mm GPa kg/m3\n" + ROWS.replace(",", " "),
        "name,thickness,E,rho\nsteel,3.1 mm,279 GPa,7.8 g/cc\nepoxy,1700 µm,7610 MPa,1185 kg/m3\n",
        HEADER.replace("thickness (mm)", '"thickness\n(mm)"') + ROWS,
        CLEAN + "Total,4.8,,\n\nSource: a handbook\n",
        "name  thickness\xa0(mm)  modulus  (GPa)  density\xa0(kg/m3)\n" + ROWS.replace(",", "  "),
        CLEAN + "Average,2.4,143,4490\n",
        "material      thickness (mm)   Young's modulus (GPa)   density (kg/m3)   note\n"
        "mild steel               3.1                     279              7800\n"
        "epoxy 828                1.7                    7.61              1185   cured 2 h\n",
        "Layer name    Layer thickness    Elastic modulus    Mass density\n"
        "              (mm)               (GPa)              (kg/m3)\n"
        "----------    ---------------    ---------------    ------------\n"
        "mild steel    3.1                279                7800\n"
        "epoxy         1.7                7.61               1185\n"
        "\nMeasured at 20 C in 2019\n",
        "| h (mm) | E (GPa) | rho (kg/m3) |\n|---|---|---|\n"
        "| 3.1 | 279 | 7800 |\n| 1.7 | 7.61 | 1185 |",
        CLEAN.replace("steel", "#1").replace("epoxy", "#2"),
        CLEAN.replace(",", " | ").replace("\n", "\n--|--|--|--\n", 1),
        "rho (kg/m3),T (K),cost,width (mm),E (GPa),strength (MPa),"
        "thickness error (mm),thickness (mm)\n"
        "7800,293,0.3,25,279,80,0.1,3.1\n1185,293,0.4,25,7.61,1.3,0.1,1.7\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(write_file, text):
    assert read_rows(write_file(text)) == pytest.approx(SI)


@pytest.mark.parametrize("speed", ["Vp (km/s)", "wave speed [mm/µs]", "c_km_s", "cL / km s⁻¹"])
def test_a_speed_stands_in_for_the_modulus(write_file, speed):
    path = write_file(f"thickness (m),Vs (km/s),{speed},density (g/cc)\n2,3.1,5,8\n")
    assert nlk.read_layers(path) == [nlk.Layer(2, 200e9, 8000)]


def test_each_row_may_give_either_but_not_two_that_differ(write_file):
    header = "h (m),E (GPa),Vp (m/s),rho (kg/m3)\n"
    assert read_rows(write_file(header + "1,200,,8000\n1,,2000,1000\n"))[:, 1] == pytest.approx(
        [2e11, 4e9]
    )
    path = write_file(header + "1,200,5900,8000\n")
    with pytest.raises(ValueError, match=r"row 2.*2e\+11.*2\.785e\+11.*None"):
        nlk.read_layers(path)
    assert nlk.read_layers(path, headers={"E (GPa)": None})[0].wave_speed == pytest.approx(5900)


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        (CLEAN.replace(" (GPa)", ""), "names no unit", {"headers": {"modulus": "E (GPa)"}}),
        (CLEAN.replace("GPa", "kN"), "no unit of", {"headers": {"modulus (kN)": "E (GPa)"}}),
        (CLEAN.replace("thickness", "Dicke"), "no column", {"headers": {"dicke (mm)": "h (mm)"}}),
        (
            "# in mm, GPa and kg/m3\nname,h,E,rho\n" + ROWS,
            "names no unit",
            {"headers": {"h": "h (mm)", "E": "E (GPa)", "rho": "rho (kg/m3)"}},
        ),
        (ROWS, "no header", {"headers": ["", "h (mm)", "E (GPa)", "rho (kg/m3)"]}),
        (
            "h (um);E (MPa);rho (kg/m3)\n3100;279000;7.800\n1700;7610;1.185\n",
            "row 2.*'7.800' is 7.8 with decimal='.' and 7800",
            {"decimal": ","},
        ),
        (
            "h (mm),E (GPa),plate modulus (GPa),rho (kg/m3)\n3.1,200,279,7800\n1.7,3.5,7.61,1185",
            "could each be the modulus",
            {"headers": {"E (GPa)": None}},
        ),
    ],
)
def test_what_is_ambiguous_is_asked_and_can_be_resolved(write_file, text, cause, remedy):
    with pytest.raises(ValueError, match=cause):
        nlk.read_layers(write_file(text))
    assert read_rows(write_file(text), **remedy) == pytest.approx(SI)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_as_excel_saves_it_on_windows(write_file, encoding):
    text = "h (µm);E (N/mm²);density (g/cm³)\r\n3100;279000;7,8\r\n1700;7610;1,185\r\n"
    assert read_rows(write_file(text, encoding=encoding)) == pytest.approx(SI)


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "inf", "#REF!", "ca. 7", "7 m", "-7", "0"])
@pytest.mark.parametrize("row", [0, 1])
def test_a_bad_cell_is_named_by_file_row_and_column(write_file, cell, row):
    text = "Title\n\n" + HEADER + "\n" + ROWS.replace(["279", "7.61"][row], cell)
    with pytest.raises(ValueError, match=rf"table\.csv, row {5 + row}, column 3 \('modulus"):
        nlk.read_layers(write_file(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        (HEADER, "no header with rows"),
        (HEADER + "glass,?,?,?\n" + ROWS, "row 2"),
        ("plies,h,E,rho\n3,5,200,7800\n", "may repeat layers"),
        ("h,modulus,wet modulus,rho\n5,3,2,1200\n", "could each be the modulus"),
        (CLEAN + "glass,,,\n", "row 4"),
        (CLEAN + "Average,2,70,2500\n", "row 4: its label says total or mean"),
        (HEADER + "Mean,2,70,2500\n" + ROWS, "row 2"),
        (CLEAN.replace("kg/m³", "kg/m3").replace("7800", "7.8"), "no material has"),
        (CLEAN.replace("GPa", "Pa"), "no material has"),
        ("h,E,rho\n5 mm,200 GPa,7800 kg/m3\n5,3,1200\n", "row 3"),
        ("h,E,rho\n5,200,7800\n5 mm,3 GPa,1200 kg/m3\n", "row 3"),
        ("depth (m),Vp (m/s),rho (g/cc)\n0,3000,2\n5,4000,2\n9,5000,3\n", "holds depths"),
        (CLEAN + "glass,1,5,70,2500\n", "row 4: its cells do not match"),
        ((CLEAN + "glass,70,2500\n").replace(",", " "), "row 4: its cells do not match"),
        (CLEAN + "Overall,4.8,20,5460\n", "sum of those above"),
        ("h,E,rho\n5,200,7800 # mm GPa kg/m3\n", "names no unit"),
        ("h,E,rho,number of layers\n5,200,7800,3\n", "may repeat layers"),
        ("h,E,rho,nu12\n5,200,7800,0.3\n", "wave='plate'"),
        ("h,E,rho,bulk modulus\n5,200,7800,160\n", "wave='plate'"),
        (CLEAN + ",4.8,286.61,8985\n", "sum of those above"),
        (CLEAN.replace("kg/m³", "g/cm³"), "no material has 7.8e"),
        ("h,unit,E,unit,rho,unit\n5,mm,279,GPa,7.8,g/cc\n", "column of their own"),
        (CLEAN + "#3,1,70,2500\n", "label or a comment"),
        (CLEAN + "\n" + CLEAN, "row 5"),
        (CLEAN + '"glass,1,70,2500\n', "row 4"),
        (CLEAN.replace("modulus", "shear modulus"), "no column of modulus or wave speed"),
    ],
)
def test_a_broken_table_is_refused(write_file, text, cause):
    with pytest.raises(ValueError, match=cause):
        nlk.read_layers(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        "thickness,modulus,density,note\n5,200,7,800\n5,3,950,foam\n",
        "thickness,density,modulus,comment\n5,950,3,\n5,7,800,200\n",
        "thickness,modulus,density,\n5,200,7,800\n",
        "h (mm),rho (kg/m3),E (GPa),material\n5,1200,3,5\n",
        "h,E,rho,supplier\n5,200,7,800\n5,3,950,Acme\n",
        "h,rho,E,Notes / source\n5,7,800,210\n",
        "h rho E note\n5 7800 210 000\n",
    ],
)
def test_a_number_that_is_split_into_a_spare_column_is_refused(write_file, text):
    with pytest.raises(ValueError, match="thousands separator or a decimal comma"):
        nlk.read_layers(write_file(text))


def test_numeric_text_is_read_once_its_column_is_omitted(write_file):
    path = write_file("h,E,rho,material\n5,200,7800,304\n")
    assert read_rows(path, headers={"material": None}).tolist() == [[5, 200, 7800]]


def test_a_last_layer_as_thick_as_the_others_together_is_read(write_file):
    assert len(read_rows(write_file("h,E,rho\n1,200,7800\n1,3,1200\n2,200,7800\n"))) == 3


def test_a_workbook_is_searched_for_its_table(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "layers.XLSX"
    book.active.append(["Notes", 1, 2])
    sheet = book.create_sheet("Cell")
    for row in [["A laminate"], [], [None, "Thickness\n(mm)", "E (GPa)", "ρ (g/cm³)"]]:
        sheet.append(row)
    for row in [["steel", "3,1", 279, 7.8], ["epoxy", 1.7, "7.61", 1.185]]:
        sheet.append(row)
    book.save(path)
    assert read_rows(path) == pytest.approx(SI)
    book.copy_worksheet(sheet)["C5"] = "soft"
    book.save(path)
    with pytest.raises(ValueError, match="sheet="):
        nlk.read_layers(path)
    with pytest.raises(ValueError, match="sheet 'Cell Copy', row 5, column 3"):
        nlk.read_layers(path, sheet="Cell Copy")
    assert read_rows(path, sheet="Cell") == pytest.approx(SI)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match="not a whole xlsx"):
        nlk.read_layers(path)


@pytest.mark.parametrize("empty", ["", "note"])
def test_an_empty_column_and_spaced_thousands_do_not_shift_the_cells(write_file, tmp_path, empty):
    text = f"no.,{empty},h (mm),E (GPa),rho (kg/m3)\n1,,3.1,279,7 800\n2,,1.7,7.61,1 185\n"
    text = text.replace(",", "\t")
    assert read_rows(write_file(text)) == pytest.approx(SI)
    book = openpyxl.Workbook()
    for line in text.splitlines():
        book.active.append(line.split("\t"))
    book.save(tmp_path / "layers.xlsx")
    assert read_rows(tmp_path / "layers.xlsx") == pytest.approx(SI)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(51_000_000)
    with pytest.raises(ValueError, match="51 MB, over the limit of 50 MB"):
        nlk.read_layers(tmp_path / "huge.csv")


def test_importing_the_package_loads_no_reader_library():
    libraries = {"pint", "openpyxl", "bs4"}
    code = f"import sys, nlk; print({libraries} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_formula_without_a_cached_value_is_refused_by_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [["h (mm)", "E (GPa)", "rho (kg/m3)"], [3.1, 279, 7800], [], ["=A2", "=B2", "=C2"]]:
        book.active.append(row)
    book.save(tmp_path / "layers.xlsx")
    with pytest.raises(ValueError, match=r"row 4.*formula has no saved value"):
        nlk.read_layers(tmp_path / "layers.xlsx")


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_in_random_dialects_give_their_numbers(write_file, seed):
    rng = np.random.default_rng(seed)
    expected = (rng.uniform([1, 1, 1], [9, 300, 9], (rng.integers(1, 9), 3))).round(2)
    rows = [["h (mm)", "E (GPa)", "rho (g/cm3)"], *expected.astype(str).tolist()]
    order = rng.permutation(3)
    separator = rng.choice([",", ";", "\t", "|", "    "])
    text = "\n".join(separator.join(row[index] for index in order) for row in rows)
    if separator != "," and rng.random() < 0.5:
        text = text.replace(".", ",")
    text = rng.choice(["", "Sample 3, batch 12\n\n", "# 1, 2, 3\n"]) + text
    assert read_rows(write_file(text)) == pytest.approx(expected * [1e-3, 1e9, 1e3])
