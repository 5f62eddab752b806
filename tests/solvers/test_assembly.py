import numpy as np
import pytest
import scipy

import nlk

SPACING = 2e-3
KERNEL = nlk.Kernel(SPACING, [1.1e16, -1.5e15, 6e14, 2e14], 2700, [3e8, -5e7, 2e7, 0])


def make_random_weights(rng, bond_count):
    """Return sign-changing weights whose symbol is 4·sin²(θ/2) times a positive polynomial."""
    taps = np.convolve(rng.normal(size=bond_count), [1, -1])
    weights = -np.correlate(taps, taps, "full")[bond_count + 1 :]
    weights[0] += 1e-3 * np.abs(weights).max()
    return weights


def make_random_lattice(seed, crack_count):
    """Return a row of random damped kernels, some shorter than a horizon, and its lattice."""
    rng = np.random.default_rng(seed)
    segments = []
    for bond_count in rng.integers(1, 15, rng.integers(1, 6)):
        kernel = nlk.Kernel(
            SPACING,
            1e15 * make_random_weights(rng, bond_count),
            rng.uniform(1000, 8000),
            1e8 * (seed % 2) * make_random_weights(rng, bond_count),
        )
        segments.append((kernel, SPACING * rng.choice([1, 2, 7, 30, rng.uniform(1, 40)])))
    nodes = nlk.assemble_lattice(segments).positions
    cracks = np.append(rng.uniform(0, nodes[-1], crack_count), rng.choice(nodes, crack_count))
    return segments, cracks, nlk.assemble_lattice(segments, cracks)


def compute_eigenvalues(lattice, matrix):
    """Return the eigenvalues of M⁻¹·matrix, ascending."""
    return scipy.linalg.eigvalsh(matrix.toarray(), np.diag(lattice.masses))


@pytest.mark.parametrize("element_count", [1, 2, 3, 40])
def test_free_bar_has_the_dispersion_relation_of_its_kernel(element_count):
    length = element_count * SPACING
    lattice = nlk.assemble_lattice([(KERNEL, length)])
    k = np.pi / length * np.arange(element_count + 1)
    modes = np.cos(np.outer(lattice.positions, k))
    symbols = 4 * np.sin(np.outer(k, KERNEL.bond_lengths) / 2) ** 2 / KERNEL.density
    for matrix, weights in (lattice.stiffness, KERNEL.weights), (lattice.damping, KERNEL.damping):
        expected = lattice.masses[:, None] * modes * (symbols @ weights)
        assert matrix @ modes == pytest.approx(expected, abs=1e-12 * np.abs(expected).max())


@pytest.mark.parametrize("seed", range(40))
def test_any_cracks_leave_the_lattice_stable(seed):
    segments, cracks, lattice = make_random_lattice(seed, crack_count=[0, 1, 4, 20][seed // 10])
    assert lattice.masses.sum() == pytest.approx(sum(k.density * size for k, size in segments))
    for matrix in lattice.stiffness, lattice.damping:
        eigenvalues = compute_eigenvalues(lattice, matrix)
        assert not (matrix - matrix.T).nnz
        assert eigenvalues[0] >= -1e-13 * eigenvalues[-1]

    # Each fragment has one rigid mode, and no other mode has zero frequency.
    x = lattice.positions
    is_cracked = (np.diff(x) == 0) | ((x[:-1, None] < cracks) & (cracks < x[1:, None])).any(axis=1)
    fragments = np.append(0, is_cracked.cumsum())
    rows, columns = lattice.stiffness.nonzero()
    assert (fragments[rows] == fragments[columns]).all()
    eigenvalues = compute_eigenvalues(lattice, lattice.stiffness)
    assert (eigenvalues <= 1e-12 * eigenvalues[-1]).sum() == fragments[-1] + 1


@pytest.mark.parametrize("seed", range(20))
def test_stable_time_step_is_safe_and_sharp(seed):
    segments, _, lattice = make_random_lattice(seed, crack_count=seed // 10)

    def compute_growth_factor(time_step):
        identity = np.eye(len(lattice.masses))
        kick = -(time_step**2) * lattice.stiffness.toarray() / lattice.masses[:, None]
        decay = identity - time_step * lattice.damping.toarray() / lattice.masses[:, None]
        amplification = np.block([[identity + kick, decay], [kick, decay]])
        return np.abs(np.linalg.eigvals(amplification)).max()

    time_step = lattice.stable_time_step
    assert compute_growth_factor(time_step) < 1 + 1e-6
    if time_step < 0.7 * min(kernel.stable_time_step for kernel, _ in segments):
        assert compute_growth_factor(1.02 * time_step) > 1 + 1e-3


def test_one_undamped_kernel_keeps_its_time_step_with_cracks():
    kernel = nlk.Kernel(SPACING, KERNEL.weights, KERNEL.density)
    lattice = nlk.assemble_lattice([(kernel, 0.1)], [0.031, 0.05])
    assert lattice.stable_time_step == pytest.approx(kernel.stable_time_step)
    assert not lattice.damping.nnz


@pytest.mark.parametrize("seed", range(10))
def test_uniform_stress_crosses_joints_exactly(seed):
    inner_segments, _, _ = make_random_lattice(seed, crack_count=0)
    segments = [(KERNEL, 20 * SPACING), *inner_segments, (KERNEL, 20.3 * SPACING)]
    lattice = nlk.assemble_lattice(segments)
    joints = np.cumsum([0] + [length for _, length in segments])
    extensions = np.cumsum([0] + [length / kernel.moment(2) for kernel, length in segments])
    stress = lattice.compute_stress(1e6 * np.interp(lattice.positions, joints, extensions))
    assert stress[KERNEL.bonds : -KERNEL.bonds] == pytest.approx(1e6, rel=1e-8)


def test_stress_includes_the_viscous_part():
    lattice = nlk.assemble_lattice([(KERNEL, 40 * SPACING)])
    stress = lattice.compute_stress(0 * lattice.positions, velocity=lattice.positions)
    assert stress[20] == pytest.approx(KERNEL.damping @ KERNEL.bond_lengths**2)


def test_crack_on_a_joint_separates_the_segments():
    segments = [(KERNEL, 0.05), (nlk.Kernel(SPACING, [2e15, 1e15], 1200), 0.03)]
    cracked = nlk.assemble_lattice(segments, cracks=0.05)
    parts = [nlk.assemble_lattice([segment]) for segment in segments]
    expected = scipy.sparse.block_diag([part.stiffness for part in parts])
    assert cracked.stiffness.toarray() == pytest.approx(expected.toarray())
    assert cracked.masses == pytest.approx(np.concatenate([part.masses for part in parts]))


def test_crack_between_nodes_is_a_free_surface_midway():
    lattice = nlk.assemble_lattice([(KERNEL, 30 * SPACING)], cracks=[12.2 * SPACING])
    k = 3 * np.pi / (12.5 * SPACING)
    mode = np.cos(k * lattice.positions) * (lattice.positions < 12.5 * SPACING)
    acceleration = lattice.stiffness @ mode / lattice.masses
    assert acceleration / KERNEL.omega_squared(k) == pytest.approx(mode, abs=1e-12)


def test_segments_of_one_kernel_have_no_joint():
    halves = nlk.assemble_lattice([(KERNEL, 0.02), (KERNEL, 0.04)])
    whole = nlk.assemble_lattice([(KERNEL, 0.06)])
    assert halves.stiffness.toarray() == pytest.approx(whole.stiffness.toarray())


def make_symmetric_cell(outer, inner, period=4e-3):
    """Return the layers of a cell of two materials, each given as (modulus, density)."""
    half_layer = nlk.Layer(period / 4, *outer)
    return [half_layer, nlk.Layer(period / 2, *inner), half_layer]


@pytest.mark.parametrize(("cell_phase", "tolerance"), [(0.2, 0.005), (0.6, 0.03)])
def test_packet_through_a_joint_and_off_a_free_end_follows_the_dns(cell_phase, tolerance):
    cells = [
        make_symmetric_cell((279e9, 7800), (7.61e9, 1180)),
        make_symmetric_cell((108e9, 2700), (7.61e9, 1180)),
    ]
    first, second = (nlk.Bar.periodic(cell) for cell in cells)
    period = first.length
    length = 120 * period
    lattice = nlk.assemble_lattice(
        [(nlk.learn(bar, spacing=period / 2), length) for bar in (first, second)]
    )
    omega = cell_phase * first.wave_speed / period
    width = 20 * period / first.wave_speed

    def compute_load(t):
        return np.sin(omega * t) * np.exp(-((t / width - 4) ** 2))

    duration = 4 * width + length / first.wave_speed + 1.5 * length / second.wave_speed
    step_count = round(10 * duration / lattice.stable_time_step)
    time_step = duration / step_count
    displacement, velocity = np.zeros((2, len(lattice.masses)))
    for load in compute_load(time_step * (np.arange(step_count) + 0.5)):
        displacement += time_step / 2 * velocity
        force = -(lattice.stiffness @ displacement)
        force[0] -= load
        velocity += time_step * force / lattice.masses
        displacement += time_step / 2 * velocity

    x = np.arange(period / 40, 2 * length, period / 20)
    bar = nlk.Bar(120 * cells[0] + 120 * cells[1])
    experiment = nlk.Experiment((0, bar.length), left=nlk.Loaded(compute_load))
    expected = nlk.simulate(bar, experiment, [duration], x, fields="velocity").velocity[0]
    actual = scipy.interpolate.CubicSpline(lattice.positions, velocity)(x)
    assert nlk.measures.smoothed_error(actual, expected, x, period) < tolerance


def test_million_nodes_are_assembled_in_banded_storage():
    kernel = nlk.Kernel(SPACING, [2e15, -2e14], 1200)
    cracks = np.random.default_rng(0).uniform(0, 2000, 10_000)
    lattice = nlk.assemble_lattice([(kernel, 2000)], cracks)
    assert len(lattice.positions) > 1_000_000
    assert lattice.stiffness.nnz < 5 * len(lattice.positions)


@pytest.mark.parametrize(
    ("segments", "cracks", "message"),
    [
        ([], (), "one or more"),
        (KERNEL, (), "one or more"),
        ((KERNEL, 1.0), (), "one or more"),
        ([(1.0, KERNEL)], (), "one or more"),
        ([(KERNEL, -1)], (), r"length of segments\[0\] must be positive"),
        ([(KERNEL, 1e-4)], (), "half the spacing"),
        ([(KERNEL, 1e9)], (), "too large for memory"),
        ([(KERNEL, 1), (nlk.Kernel(1e-3, [1e15], 1000), 1)], (), "spacing=0.001"),
        ([(nlk.Kernel(1, [1, -1], 1), 10)], (), "unstable"),
        ([(KERNEL, 1)], [0.5, 1.5], "from 0 to 1, got 1.5"),
        ([(KERNEL, 1)], [np.nan], "cracks must be finite"),
    ],
)
def test_bad_input_is_refused(segments, cracks, message):
    with pytest.raises(ValueError, match=message):
        nlk.assemble_lattice(segments, cracks)
