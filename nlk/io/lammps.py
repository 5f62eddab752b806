"""Export of a kernel's lattice to LAMMPS, as a chain of masses and harmonic bonds."""

import math
from pathlib import Path

import numpy as np

from nlk.atomic_file import FilePath, open_atomic
from nlk.experiments.ends import Fixed, Free
from nlk.experiments.experiment import Experiment
from nlk.experiments.loads import evaluate_load
from nlk.media.kernel import Kernel
from nlk.solvers.strain_form import EVEN, ODD, compute_spring_constants, fold_moduli
from nlk.validation import Array, validate_positive

MAX_BOND_COUNT = 5_000_000  # a data file of about 120 MB
MAX_STRAIN = 0.5  # a harmonic bond is linear only until its atoms pass each other
LENGTH_TOLERANCE = 1e-6  # in spacings: above the rounding error of the longest chain
STEP_TOLERANCE = 1e-12  # relative: a step that divides the interval to rounding error is kept
DEFAULT_STEP_FRACTION = 1 / 50  # of the stable step: the error in frequency is then below 1e-4
GHOST_CUTOFF_RATIO = 4  # to the longest bond, so that stretched bonds stay within reach

INPUT_SCRIPT = """\
# A nonlocal bar of unit cross-section: {node_count} nodes, {bond_count} bonds to each side.
# Left end: {left}. Right end: {right}. Run in this directory with: lmp -in chain.in

units           si  # which converts nothing, so any consistent units will do
atom_style      bond
atom_modify     sort 0 0
boundary        f f f
processors      * 1 1
special_bonds   lj/coul 1 1 1
bond_style      harmonic
read_data       chain.data
neighbor        0 nsq
neigh_modify    once yes
comm_modify     cutoff {ghost_cutoff!r}

# Atoms of type 2 are the anchors of fixed ends, and are not integrated.
group           nodes type 1
fix             motion nodes nve
timestep        {time_step!r}

variable        rest atom {origin!r}+(id-0.5)*{spacing!r}
variable        displacement atom x-v_rest
dump            fields nodes custom {steps_per_frame} chain.dump id v_rest v_displacement vx
dump_modify     fields sort id time yes format float %.17g
thermo_style    custom step time ke pe etotal
thermo          {steps_per_frame}
run             {step_count}
"""


def write_lammps(
    kernel: Kernel,
    experiment: Experiment,
    folder: FilePath,
    *,
    duration: float,
    frames: int = 10,
    time_step: float | None = None,
) -> Path:
    """Write `chain.data` and `chain.in` for LAMMPS, and return the path of the second.

    `lmp -in chain.in`, run in that directory, writes `chain.dump`: the number, rest position,
    displacement and velocity of each node at `np.linspace(0, duration, frames + 1)`. The nodes
    lie at the centres of cells one spacing long, and the ends mirror the bonds as in `simulate`.

    Args:
        kernel: A stable kernel with no damping.
        experiment: `Free` or `Fixed` ends, an initial state and no force, on a domain that is a
            whole number of spacings and at least one horizon long.
        folder: The output directory, which is created if it is missing.
        duration: The length of the run [time].
        frames: The number of times that the fields are written after the start.
        time_step: The longest step to take [time]; by default 1/50 of the stable one.
    """
    _validate_model(kernel, experiment)
    node_count = _count_nodes(kernel, experiment)
    limit = kernel.stable_time_step
    if time_step is None:
        time_step = DEFAULT_STEP_FRACTION * limit
    if (time_step := validate_positive("time_step", time_step)) >= limit:
        raise ValueError(f"time_step={time_step:g} must be below the stable step, {limit:g}")
    if validate_positive("frames", frames) % 1:
        raise ValueError(f"frames must be a whole number, got {frames}")
    frame_interval = validate_positive("duration", duration) / int(frames)
    steps_per_frame = math.ceil(frame_interval / time_step * (1 - STEP_TOLERANCE))
    data = _format_data_file(kernel, experiment, node_count)
    script = INPUT_SCRIPT.format(
        node_count=node_count,
        bond_count=kernel.bonds,
        left=type(experiment.left).__name__.lower(),
        right=type(experiment.right).__name__.lower(),
        ghost_cutoff=GHOST_CUTOFF_RATIO * (kernel.horizon + kernel.spacing),
        time_step=frame_interval / steps_per_frame,
        origin=experiment.domain[0],
        spacing=kernel.spacing,
        steps_per_frame=steps_per_frame,
        step_count=steps_per_frame * int(frames),
    )
    script_path = Path(folder).expanduser() / "chain.in"
    data_path = script_path.with_name("chain.data")
    script_path.parent.mkdir(parents=True, exist_ok=True)
    with open_atomic(script_path) as script_file, open_atomic(data_path) as data_file:
        print(script, end="", file=script_file, flush=True)  # fail before either file is replaced
        data_file.write(data)
    return script_path


def _validate_model(kernel: Kernel, experiment: Experiment) -> None:
    """Raise unless harmonic bonds can represent `kernel` and `experiment`."""
    if not isinstance(kernel, Kernel) or not isinstance(experiment, Experiment):
        raise ValueError(
            "kernel and experiment must be a Kernel and an Experiment, "
            f"got {type(kernel).__name__} and {type(experiment).__name__}"
        )
    if kernel.is_damped:
        raise ValueError(
            "the kernel has damping, which harmonic bonds in LAMMPS cannot represent; "
            "use kernel.save, write_kernel or assemble_lattice, which keep it"
        )
    for end in (experiment.left, experiment.right):
        if not isinstance(end, Free | Fixed):
            raise ValueError(
                f"the export takes Free and Fixed ends, not {type(end).__name__}; "
                "start the wave with initial_velocity or initial_displacement"
            )
    if experiment.force:
        raise ValueError("the export takes no force; start the wave with an initial state")


def _count_nodes(kernel: Kernel, experiment: Experiment) -> int:
    """Return the number of nodes in the domain; raise unless it is whole and within the limits."""
    spacing_count = experiment.length / kernel.spacing
    node_count = max(round(spacing_count), kernel.bonds)
    if abs(spacing_count - node_count) > LENGTH_TOLERANCE:
        raise ValueError(
            f"the domain is {spacing_count:.9g} spacings long, but the export needs a whole "
            f"number, {kernel.bonds} or more; give it the length {node_count} * kernel.spacing"
        )
    if node_count * kernel.bonds > MAX_BOND_COUNT:
        raise ValueError(
            f"the chain has {node_count * kernel.bonds:,} bonds, and the limit is "
            f"{MAX_BOND_COUNT:,}; shorten the domain"
        )
    return node_count


def _compute_initial_state(
    kernel: Kernel, experiment: Experiment, positions: Array
) -> tuple[Array, Array]:
    """Return the displacement and velocity at `positions`: an anchor, the nodes, an anchor."""
    displacement = evaluate_load("initial_displacement", experiment.initial_displacement, positions)
    velocity = evaluate_load("initial_velocity", experiment.initial_velocity, positions[1:-1])
    strain = (
        np.abs(np.diff(displacement[1:-1])).max(initial=0) / kernel.spacing
        + np.abs(velocity).max() / kernel.wave_speed
    )
    if strain > MAX_STRAIN:
        raise ValueError(
            f"the initial state means a strain near {strain:.2g}, and above {MAX_STRAIN} atoms may "
            "pass each other; the model is linear, so scale the state down and the result up"
        )
    return displacement, np.pad(velocity, 1)


def _format_data_file(kernel: Kernel, experiment: Experiment, node_count: int) -> str:
    """Return the text of `chain.data`: the nodes, then an anchor on each end, and their bonds."""
    coordinates = (np.arange(node_count + 2) - 0.5).clip(0, node_count)  # in spacings
    positions = experiment.domain[0] + kernel.spacing * coordinates
    displacement, velocity = _compute_initial_state(kernel, experiment, positions)
    atom_ids = np.array([node_count + 1, *range(1, node_count + 1), node_count + 2])

    # Each end bisects the element between an anchor and its adjacent node.
    mirrors = np.array([1, 2 * node_count + 1])
    ends = (experiment.left, experiment.right)
    parities = np.array([EVEN if isinstance(end, Fixed) else ODD for end in ends])
    band = fold_moduli(kernel.spacing * kernel.weights[None], mirrors, parities)
    constants = compute_spring_constants(band)
    offsets, first = np.nonzero(constants)
    second = first + offsets + 1
    rest_lengths = kernel.spacing * (coordinates[second] - coordinates[first])
    # LAMMPS's energy is K·(r − r₀)², with no half. One complex number keys the pair (r₀, K).
    keys = rest_lengths + 0.5j * constants[offsets, first]
    bond_types, type_indices = np.unique(keys, return_inverse=True)
    bonds = np.column_stack([type_indices + 1, atom_ids[first], atom_ids[second]])

    order = np.argsort(atom_ids)
    x = (positions + displacement)[order].tolist()
    sections = {
        "Masses": [repr(kernel.density * kernel.spacing)] * 2,
        "Bond Coeffs # harmonic": [f"{key.imag!r} {key.real!r}" for key in bond_types.tolist()],
        "Atoms # bond": [f"1 {1 + (i >= node_count)} {value!r} 0 0" for i, value in enumerate(x)],
        "Velocities": [f"{value!r} 0 0" for value in velocity[order].tolist()],
        "Bonds": [f"{bond_type} {i} {j}" for bond_type, i, j in zip(*bonds.T.tolist())],
    }
    lines = [
        "A nonlocal bar, written by nlk\n",
        f"{len(x)} atoms\n2 atom types\n{len(bonds)} bonds\n{len(bond_types)} bond types\n",
        f"{min(x) - kernel.horizon!r} {max(x) + kernel.horizon!r} xlo xhi",
        *(f"{-kernel.horizon!r} {kernel.horizon!r} {axis}lo {axis}hi" for axis in "yz"),
    ]
    for title, rows in sections.items():
        if rows:
            lines += [f"\n{title}\n", *(f"{number} {row}" for number, row in enumerate(rows, 1))]
    return "\n".join([*lines, ""])
