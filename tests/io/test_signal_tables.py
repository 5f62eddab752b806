import pytest

import nlk

ROWS = "\n0,1\n0.5,3\n1,-5\n"


@pytest.mark.parametrize(
    ("header", "time_factor", "value_factor"),
    [
        ("t,value", 1, 1),
        ("Time,Ampl", 1, 1),
        ("time (µs),velocity (mm/s)", 1e-6, 1e-3),
        ("time (µs),pressure (MPa)", 1e-6, 1e6),
        ("time (ms),force (kN)", 1e-3, 1e3),
        ("time (ms),incident bar (µε)", 1e-3, 1e-6),
        ("time (ms),amplitude (a.u.)", 1e-3, 1),
        ("x-axis,1\nsecond,mV", 1, 1e-3),
        ("time (ms),", 1e-3, 1),
    ],
)
def test_a_signal_is_converted_to_si(write_file, header, time_factor, value_factor):
    signal = nlk.read_signal(write_file(header + ROWS))
    assert isinstance(signal, nlk.SampledSignal)
    assert signal.times / time_factor == pytest.approx([0, 0.5, 1])
    assert signal.values / value_factor == pytest.approx([1, 3, -5])


def test_a_sample_index_becomes_times(write_file):
    path = write_file("X,CH1,Start,Increment,\nSequence,Volt,-1e-6,1e-6\n0,1,\n1,3,\n")
    assert nlk.read_signal(path).times == pytest.approx([-1e-6, 0])


def test_a_header_is_renamed_without_its_row_of_units(write_file):
    path = write_file("X,CH1,CH2,Start,Increment\nSequence,Volt,Volt,0,1\n0,1,2\n1,3,4\n")
    assert nlk.read_signal(path, headers={"CH1": None}).values.tolist() == [2, 4]


def test_one_of_several_channels_is_selected(write_file):
    path = write_file("t (s),CH1,CH2\n0,1,2\n1,3,4\n")
    with pytest.raises(ValueError, match=r"headers=\{'CH1': None\}"):
        nlk.read_signal(path)
    assert nlk.read_signal(path, headers={"CH1": None}).values.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,stress (MPa)" + ROWS, "names no unit"),
        ("t (us),stress" + ROWS, "names no unit"),
        ("t (us),stress (MPx)" + ROWS, "no unit of"),
        ("t,value" + ROWS + "0.5,2\n", "row 5"),
        ("t (s),value\nn/a,0" + ROWS, "row 2"),
        (ROWS, "2 columns"),
    ],
)
def test_an_ambiguous_signal_is_refused(write_file, text, cause):
    with pytest.raises(ValueError, match=cause):
        nlk.read_signal(write_file(text))
