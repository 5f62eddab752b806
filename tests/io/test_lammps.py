import os
import shutil
import subprocess

import numpy as np
import pytest
from materials import THREE

import nlk

KERNEL = nlk.Kernel(2e-3, [1.1e16, -1.5e15, 6e14, 2e14], 2700)
DOMAIN = (-0.05, -0.05 + 80 * KERNEL.spacing)


def run_lammps(kernel, experiment, output_directory, duration, frames=4):
    """Return the rest positions, and the displacement and velocity as [frame, node]."""
    if not shutil.which("lmp"):
        stop_test = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop_test("LAMMPS is not installed: there is no `lmp` on PATH")
    script = nlk.write_lammps(
        kernel, experiment, output_directory, duration=duration, frames=frames
    )
    process = subprocess.run(
        ["lmp", "-in", script.name], cwd=output_directory, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout
    rows = [line.split() for line in (output_directory / "chain.dump").read_text().splitlines()]
    values = np.array([row for row in rows if len(row) == 4 and row[0].isdigit()], float)
    _, positions, displacement, velocity = values.T.reshape(4, frames + 1, -1)
    return positions[0], displacement, velocity


@pytest.mark.parametrize(("node_count", "mode_number"), [(80, 9), (KERNEL.bonds, 1)])
@pytest.mark.parametrize("left", [nlk.Free(), nlk.Fixed()])
@pytest.mark.parametrize("right", [nlk.Free(), nlk.Fixed()])
def test_standing_wave_is_exact_up_to_the_ends(tmp_path, left, right, node_count, mode_number):
    length = node_count * KERNEL.spacing
    k = (mode_number + (left != right) / 2) * np.pi / length
    omega = np.sqrt(4 * np.sin(k * KERNEL.bond_lengths / 2) ** 2 @ KERNEL.weights / 2700)

    def evaluate_mode(x):
        return (np.sin if left == nlk.Fixed() else np.cos)(k * (x - DOMAIN[0]))

    experiment = nlk.Experiment(
        (DOMAIN[0], DOMAIN[0] + length),
        left,
        right,
        initial_displacement=lambda x: 1e-6 * (3 + evaluate_mode(x)),
    )
    x, displacement, _ = run_lammps(KERNEL, experiment, tmp_path / "my $run #1", 8 / omega)
    expected = 3 + np.outer(np.cos([0, 2, 4, 6, 8]), evaluate_mode(x))
    assert 1e6 * displacement == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("right", [nlk.Free(), nlk.Fixed()])
@pytest.mark.parametrize("is_learned", [False, True])
def test_lammps_agrees_with_simulate_after_reflections(tmp_path, is_learned, right):
    kernel = nlk.learn(THREE, tolerance=1e-4) if is_learned else KERNEL
    length = 200 * kernel.spacing
    experiment = nlk.Experiment(
        (0, length), right=right, initial_velocity=lambda x: np.exp(-((20 * x / length - 8) ** 2))
    )
    duration = 2.3 * length / kernel.wave_speed
    x, displacement, velocity = run_lammps(kernel, experiment, tmp_path, duration)
    record = nlk.simulate(kernel, experiment, np.linspace(0, duration, 5), x)
    assert nlk.measures.raw_error(velocity, record.velocity) < 1e-4
    assert nlk.measures.raw_error(displacement, record.displacement) < 1e-4


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"kernel": THREE}, "got Bar"),
        ({"kernel": nlk.Kernel(2e-3, [1e16], 2700, [1e8])}, "damping"),
        ({"kernel": nlk.Kernel(2e-3, [-1e16], 2700)}, "unstable"),
        ({"experiment": nlk.Experiment(DOMAIN, nlk.Driven(np.sin))}, "not Driven"),
        ({"experiment": nlk.Experiment(DOMAIN, force=np.add)}, "no force"),
        ({"experiment": nlk.Experiment((0, 0.1007))}, r"50\.35 spacings.*50 \* kernel"),
        ({"experiment": nlk.Experiment((0, 1e6))}, "limit"),
        ({"experiment": nlk.Experiment(DOMAIN, initial_displacement=np.sin)}, "strain near 1"),
        ({"time_step": 1}, "stable step"),
        ({"duration": -1}, "duration"),
        ({"frames": 2.5}, "frames"),
    ],
)
def test_unsupported_input_is_refused_and_writes_nothing(tmp_path, overrides, message):
    defaults = {"kernel": KERNEL, "experiment": nlk.Experiment(DOMAIN), "duration": 1e-5}
    with pytest.raises(ValueError, match=message):
        nlk.write_lammps(folder=tmp_path, **defaults | overrides)
    assert not list(tmp_path.iterdir())
