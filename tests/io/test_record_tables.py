import datetime
import tracemalloc

import numpy as np
import openpyxl
import pytest

import nlk

ROWS = "\n0,1,2\n0.5,3,-4\n1,5,6\n"
VALUES = np.array([[1, 2], [3, -4], [5, 6]])


@pytest.mark.parametrize(
    ("header", "time_unit", "field", "unit"),
    [
        ("time (µs),v at x=10 mm (m/s),v at x=25 mm (m/s)", 1e-6, "velocity", 1),
        ("t,velocity at x=0.01,velocity at x=0.025", 1, "velocity", 1),
        ("Time [ms],Velocity @ 1 cm [mm/s],Velocity @ 2.5 cm [mm/s]", 1e-3, "velocity", 1e-3),
        ("time_us,v_10mm_m_s,v_25mm_m_s", 1e-6, "velocity", 1),
        ("t_s,u_x10mm_nm,u_x25mm_nm", 1, "displacement", 1e-9),
        ("t / ns,u(x=10 mm) / µm,u(x=25 mm) / µm", 1e-9, "displacement", 1e-6),
        ("TIME (US),STRESS AT 10 MM (MPA),STRESS AT 25 MM (MPA)", 1e-6, "stress", 1e6),
        ("t (s),G1 x=0.01 m (microstrain),G2 x=0.025 m (µε)", 1, "strain", 1e-6),
        ("t (s),strain 1 (10 mm) [%],strain 2 (25 mm) [%]", 1, "strain", 1e-2),
        ("t (s),ε x=10mm (µm/m),ε x=25mm (µm/m)", 1, "strain", 1e-6),
        ("t,x=0.01 m,x=0.025 m\nµs,km/s,km/s", 1e-6, "velocity", 1e3),
        ('t (s),"v (x = 10 mm, mm/s)","v (x = 25 mm, mm/s)"', 1, "velocity", 1e-3),
        ("t (s),v at x=0.01 m,v at x=0.025 m", 1, "velocity", 1),
        ("t (s),v_x_10_mm (m/s),v_x_25_mm (m/s)", 1, "velocity", 1),
        ("t (s),v_10mm_mm_s,v_25mm_mm_s", 1, "velocity", 1e-3),
        ("t (s),stress (MPa) at 10 mm,stress (MPa) at 25 mm", 1, "stress", 1e6),
        ("t,v(0.01),v(0.025)", 1, "velocity", 1),
        ("t (s),u (mm) @ x=0.01 m,u at x=0.025 m in mm", 1, "displacement", 1e-3),
        ("t_s,stress_10mm_N_mm2,stress_25mm_N_mm2", 1, "stress", 1e6),
        ("t (s),strain_10mm_ue,strain_25mm_ue", 1, "strain", 1e-6),
    ],
)
def test_headers_give_field_position_and_unit(write_file, header, time_unit, field, unit):
    record = nlk.read_record(write_file(header + ROWS))
    assert record.times / time_unit == pytest.approx([0, 0.5, 1])
    assert record.points == pytest.approx([0.01, 0.025])
    assert list(record.fields) == [field]
    assert record.fields[field] / unit == pytest.approx(VALUES)


@pytest.mark.parametrize("gauges", ["x=-0.1 m,x=0.2 m", "-100 mm,200 mm"])
def test_an_unnamed_field_is_not_assumed_in_silence(write_file, gauges):
    path = write_file(f"time (s),{gauges}{ROWS}")
    with pytest.raises(ValueError, match=r"name no field.*field="):
        nlk.read_record(path)
    assert (nlk.read_record(path, field="velocity").velocity == VALUES).all()
    record = nlk.read_record(path, field="strain (µε)")
    assert record.strain == pytest.approx(1e-6 * VALUES)
    assert record.points == pytest.approx([-0.1, 0.2])


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("t,v1,v2", "where the gauges"),
        ("t,1,2", "where the gauges"),
        ("t,CH1 (V),CH2 (V)", "where the gauges"),
        ("t (s),velocity 1 m/s,velocity 2 m/s", "where the gauges"),
        ("t,v at x=10 мм,v at x=25 мм", "where the gauges"),
        ("t,v at x=10 ƒÊm,v at x=25 ƒÊm", "where the gauges"),  # μm, write_file as Shift JIS
        ("t (µs),v at x=10,v at x=25", "names no unit"),
    ],
)
def test_positions_are_asked_for_and_can_be_given(write_file, header, cause):
    path = write_file(header + ROWS)
    with pytest.raises(ValueError, match=f"({cause}).*points="):
        nlk.read_record(path, field="velocity")
    record = nlk.read_record(path, [0.3, 0.1], field="velocity")
    assert record.points.tolist() == [0.3, 0.1]
    assert (record.velocity == VALUES).all()
    with pytest.raises(ValueError, match="do not match the points"):
        nlk.read_record(path, [1, 2, 3], field="velocity")


def test_fields_are_matched_by_position_and_other_columns_ignored(write_file):
    header = "n,u at 2 m,v at 1 m,T at 1 m (K),u at 1 m,time (s),v at 2 m,note"
    record = nlk.read_record(write_file(header + "\n0,22,1,293,11,7,2,ok\n"))
    assert record.points.tolist() == [2, 1]
    assert (record.displacement.tolist(), record.velocity.tolist()) == ([[22, 11]], [[2, 1]])


@pytest.mark.parametrize("field", ["velocity", "displacement", "stress", "strain"])
def test_each_field_can_be_named_in_a_header_or_by_argument(write_file, field):
    assert list(nlk.read_record(write_file("t,A,B" + ROWS), [1, 2], field=field).fields) == [field]
    assert (
        field
        in nlk.read_record(
            write_file(f"t,{field},{'u' if field[0] == 'v' else 'v'}" + ROWS), [1]
        ).fields
    )


def write_workbook(path, rows, last_format="General"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
        book.active.cell(book.active.max_row, len(row)).number_format = last_format
    book.save(path)
    return path


def test_numbers_in_a_workbook_s_header_are_positions(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", [["t", 0.1, 1.125], [0, 1, 2], [1.125, 3, 4]])
    record = nlk.read_record(path, field="velocity")
    assert (record.times.tolist(), record.points.tolist()) == ([0, 1.125], [0.1, 1.125])
    assert nlk.read_record(path, field="velocity", headers={0.1: None}).points.tolist() == [1.125]


@pytest.mark.parametrize(("style", "value"), [("0.0%", 0.02), ('0.0"%"', 2), ("General", 2)])
def test_percentages_and_durations_in_a_workbook_are_read_as_shown(tmp_path, style, value):
    times = datetime.time(0, 0, 1, 125_000), datetime.timedelta(seconds=90)
    rows = [["time", "strain at 1 m (%)"], *([time, value] for time in times)]
    record = nlk.read_record(write_workbook(tmp_path / "a.xlsx", rows, style))
    assert record.times.tolist() == [1.125, 90]
    assert record.strain == pytest.approx(0.02)


def test_csv_is_not_written_under_a_workbook_s_name(tmp_path):
    with pytest.raises(ValueError, match=r"end the name in \.csv"):
        nlk.write_record(nlk.Record([0], [0], [[1]]), tmp_path / "record.xlsx")


def test_a_pressure_is_not_taken_for_a_stress(write_file):
    with pytest.raises(ValueError, match="no column of velocity, displacement, stress or strain"):
        nlk.read_record(write_file("t,pressure at 1 m (Pa),acceleration at 1 m" + ROWS))


def test_one_row_to_a_time_and_a_position(write_file):
    rows = [f"G{x},{x},{t},{t + x},{t * x}" for x in (30, 10) for t in (2, 0, 1)]
    header = "gauge,x (mm),time (ms),velocity (m/s),stress (kPa)\n"
    record = nlk.read_record(write_file(header + "\n".join(rows)))
    assert record.velocity == pytest.approx(1e3 * np.add.outer(record.times, record.points))
    assert record.stress == pytest.approx(1e9 * np.outer([0, 1e-3, 2e-3], [0.01, 0.03]))
    with pytest.raises(ValueError, match=r"no row for time 0\.001 at position 0\.01"):
        nlk.read_record(write_file(header + "\n".join(rows[:-1])))
    with pytest.raises(ValueError, match=r"row 8.*an earlier row"):
        nlk.read_record(write_file(header + "\n".join(rows + rows[:1])))


@pytest.mark.parametrize(
    "text",
    [
        "Model,DPO\nHorizontal Units,s\nSample Interval,5e-07\nVertical Units,V,V\n"
        "Vertical Scale,0.5,0.5\n\nTIME,CH1,CH2\n0,1,2\n5e-7,3,-4\n1e-6,5,6\n",
        "Record Length,Analog:3\nSource,CH1,CH2\nSecond,Volt,Volt\n0,1,2\n5e-7,3,-4\n1e-6,5,6\n",
        "X,CH1,CH2,\nSecond,Volt,Volt,\n0,1,2,\n5e-7,3,-4,\n1e-6,5,6,\n",
        "x-axis;1;3\nsecond;Volt;Volt\n0;1;2\n5,0E-07;3;-4\n1,0E-06;5;6\n",
        "X;CH1;CH2;Start;Increment;\nSequence;Volt;Volt;0,0e+00;5,0e-07\n0;1;2;\n1;3;-4;\n2;5;6;\n",
        "X\tCH1\tCH2\tStart\tIncrement\nSequence\tV\tV\t0\t5e-7\n0\t1\t2\n1\t3\t-4\n2\t5\t6\n",
        "Start,0\nIncrement,0.5 us\nSample,CH1,CH2\n0,1,2\n1,3,-4\n2,5,6\n",
        "Start time (us): 0\nSample interval (us): 0.5\n\nindex,A,B\n1,1,2\n2,3,-4\n3,5,6\n",
        "XStart,0\nXIncrement,.5e-6\nSample,CH1,CH2\n0,1,2\n1,3,-4\n2,5,6\n",
        "Index,Time (us),Input bar,Output bar\n1,0,1,2\n2,0.5,3,-4\n3,1,5,6\n",
        "Time (us),incident pressure bar,transmitted pressure bar" + ROWS,
        "Time (us),Incident bar (V),Transmission bar (V)" + ROWS,
        "Time (us),strain (incident),strain (transmitted)" + ROWS,
        "Time (us),V1,V2" + ROWS,
        "Time (us),gauge in,gauge out" + ROWS,
        "Time (us),gauge N,gauge S" + ROWS,
        "Time (us),gauge US,gauge DS" + ROWS,
        "Time (us),," + ROWS,
        "Time (us),A,B" + ROWS + "\nSampled in 2019 at 3 MHz, 20 C\n",
        "Time (us),CH1 (counts),CH2 (counts)" + ROWS,
        "Time (us),bridge 1 (mV/V),bridge 2 (mV/V)" + ROWS,
        "Time (us),velocity A,velocity B" + ROWS,
        "time_us,gauge_1,gauge_2,Trigger,Temperature (°C)\n0,1,2,0,20\n0.5,3,-4,5,20\n1,5,6,5,20",
        "Time (us)   Incident bar   Transmitted bar\n"
        "   0.0   1.0   2.0\n   0.5   3.0 -4.0\n1 5 6\n",
    ],
)
def test_instrument_layouts_need_only_points_and_field(write_file, text):
    record = nlk.read_record(write_file(text), [0.1, 0.2], field="strain")
    assert record.times == pytest.approx([0, 5e-7, 1e-6])
    assert record.strain == pytest.approx(VALUES)


@pytest.mark.parametrize(
    ("header", "options", "factor"),
    [
        ("t (s),strain 1 (%),strain 2 (%)", {"field": "strain (µε)"}, 1e-6),
        ("t (s),CH1 (V),CH2 (V)", {"field": "strain (1e-3)"}, 1e-3),
        ("t (s),strain_ue_1,strain_ue_2", {}, 1e-6),
        ("t (s),gauge 1 strain x 10^-6,gauge 2 strain x 10^-6", {}, 1e-6),
        ("t (s),compressive strain 1 (%),compressive strain 2 (%)", {}, -0.01),
        ("# compression is positive\nt (s),strain 1 (%),strain 2 (%)", {}, -0.01),
        ("# tension is negative\nt (s),strain 1 (%),strain 2 (%)", {}, -0.01),
        ("# positive in compression\nt (s),strain 1 (%),strain 2 (%)", {}, -0.01),
        ("# tension positive, compression negative\nt (s),strain 1 (%),strain 2 (%)", {}, 0.01),
        ("# compression test, positive slope\nt (s),strain 1 (%),strain 2 (%)", {}, 0.01),
        ("t (s),strain (compressive) 1 (%),strain (compressive) 2 (%)", {}, -0.01),
        ("t (s),millistrain 1,millistrain 2", {"field": "strain"}, 1e-3),
        ("t (s),strain (1),strain (2)", {"field": "strain"}, 1),
    ],
)
def test_unit_and_sign_of_a_strain(write_file, header, options, factor):
    record = nlk.read_record(write_file(header + ROWS), [0.1, 0.2], **options)
    assert record.strain == pytest.approx(factor * VALUES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t (us),v at x=10 mm,v at x=25 mm" + ROWS, "names no unit"),
        ("t (s),v at x=10 (m/s),v at x=25 (m/s)" + ROWS, "no unit for the position"),
        ("t (s),v at x=1 m (m/s),v far end (m/s)" + ROWS, "where the gauges"),
        ("t,v at x=10,v at x=25" + ROWS + "\nPositions in mm\n", "no unit for the position"),
        ('t (s),"v at x=1,250 mm (m/s)",v at x=2 m (m/s)' + ROWS, "where the gauges"),
        ("t (s),strain at 1 m (x10^6),strain at 2 m (x10^6)" + ROWS, r"1 m \(1e-06\)"),
        ("t (s),strain at 1 m,strain at 2 m\n0,500,501\n", "no solid reaches"),
        ("t (s),vx at 1 m (m/s),vy at 1 m (m/s)" + ROWS, "at one position"),
        ("t,v at 1/2,v at 2 1/2" + ROWS, "where the gauges"),
        ("t (s),v at x=1 m (m/s),CH2 (V)" + ROWS, "name no field"),
        ("t,v at x=1,v at x=2" + ROWS + "\nTimes are in microseconds\n", r"t \(microseconds\)"),
        ("t (s),strain at 1 m,strain at 2 m\n0,0,0\n1,500,200\n", "no solid reaches"),
        ("t (s),strain at 1 m (µstr),strain at 2 m (µstr)" + ROWS, "no unit of strain"),
    ],
)
def test_an_ambiguous_record_is_refused(write_file, text, cause):
    with pytest.raises(ValueError, match=cause):
        nlk.read_record(write_file(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Start,-2,us\nIncrement,1,us\nSample,A,B\n0,1,2\n1,3,4\n", "need a unit of time"),
        ("Increment,1\nTime unit,us\nSample,A,B\n0,1,2\n1,3,4\n", "need a unit of time"),
        ("Time (us),A (‰),B (‰)" + ROWS, "no unit of strain"),
        ("Time (us),A (strain x 1000),B (strain x 1000)" + ROWS, "no unit of strain"),
        ("Time (us),A (µstr),B (µstr)" + ROWS, "no unit of strain"),
        ("Time (us),A (mV),B (mV)" + ROWS + "2,1,-9.9E+37\n", "row 5, column 3.*range"),
    ],
)
def test_an_ambiguous_instrument_file_is_refused(write_file, text, cause):
    with pytest.raises(ValueError, match=cause):
        nlk.read_record(write_file(text), [0.1, 0.2], field="strain")


def test_a_bad_cell_deep_in_a_large_file_is_located(write_file):
    rows = [f"{row},1.5,2.5" for row in range(30_000)]
    rows[25_000] = "25000,1.5,clipped"
    with pytest.raises(ValueError, match="row 25002, column 3"):
        nlk.read_record(write_file("t,v at x=1,v at x=2\n" + "\n".join(rows)))


@pytest.mark.parametrize("point_count", [1, 2000])
def test_reading_takes_under_three_times_the_values_in_memory(tmp_path, point_count):
    velocity = np.random.default_rng(0).normal(size=(200_000 // point_count, point_count))
    record = nlk.Record(np.arange(len(velocity)), np.arange(point_count), velocity)
    nlk.write_record(record, tmp_path / "record.csv")
    nlk.read_record(tmp_path / "record.csv")  # imports the libraries
    tracemalloc.start()
    nlk.read_record(tmp_path / "record.csv")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 3 * (velocity.nbytes + record.times.nbytes)
