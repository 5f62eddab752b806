"""Band structure of a 64 × 64 cell in plane strain, beside scikit-fem with ARPACK.

Each run of nlk starts from the image, and includes the choice of its mesh. The peer assembles
once, and then takes one shift-and-invert solve for each wavevector; its time for many is scaled
from `PEER_WAVEVECTOR_COUNT`.
"""

import time

import numpy as np
import scipy
import skfem
from bulk_cells import EPOXY, RUBBER, STEEL, make_disc_labels
from skfem.helpers import ddot, dot, sym_grad, trace
from timing import format_duration, measure_seconds, print_table

import nlk

HEADER = ["Cell", "Wavevectors", "nlk", "scikit-fem", "Ratio", "Greatest difference"]
PIXEL_COUNT = 64
BAND_COUNT = 4
PEER_WAVEVECTOR_COUNT = 8


def assemble_peer(labels, materials):
    """Return the stiffness and mass of the open unit square, and each unknown's grid position."""
    axis = np.linspace(0, 1, len(labels) + 1)
    mesh = skfem.MeshQuad.init_tensor(axis, axis)
    basis = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementQuad1()))
    element_labels = labels[*(mesh.p[:, mesh.t].mean(axis=1) * len(labels)).astype(int)]
    properties = [(m.shear_modulus, m.longitudinal_modulus, m.density) for m in materials]
    shear, longitudinal, density = np.array(properties)[element_labels].T[..., None]

    @skfem.BilinearForm
    def integrate_stiffness(u, v, _):
        dilatation = trace(sym_grad(u)) * trace(sym_grad(v))
        return 2 * shear * ddot(sym_grad(u), sym_grad(v)) + (longitudinal - 2 * shear) * dilatation

    @skfem.BilinearForm
    def integrate_mass(u, v, _):
        return density * dot(u, v)

    positions = np.round(basis.doflocs * len(labels)).astype(int)
    return integrate_stiffness.assemble(basis), integrate_mass.assemble(basis), positions


def solve_peer(stiffness, mass, positions, wavevector):
    """Return the lowest frequencies under Bloch's boundary condition."""
    shifts, (x, y) = np.divmod(positions, PIXEL_COUNT)
    rows = np.arange(len(x))
    columns = 2 * (PIXEL_COUNT * x + y) + rows % 2
    constraint = scipy.sparse.csc_array((np.exp(1j * wavevector @ shifts), (rows, columns)))
    stiffness, mass = (constraint.conj().T @ matrix @ constraint for matrix in (stiffness, mass))
    options = {"SymmetricMode": True}
    factors = scipy.sparse.linalg.splu(stiffness.tocsc(), "MMD_AT_PLUS_A", 0, options=options)
    inverse = scipy.sparse.linalg.LinearOperator(stiffness.shape, factors.solve, dtype=complex)
    squares = scipy.sparse.linalg.eigsh(
        stiffness, BAND_COUNT, mass, sigma=0, OPinv=inverse, tol=1e-5, return_eigenvectors=False
    )
    return np.sqrt(np.sort(squares))


def generate_rows():
    """Yield one row for each cell and number of wavevectors."""
    wavevectors = np.random.default_rng(0).uniform(-np.pi, np.pi, (1000, 2))
    labels = make_disc_labels(PIXEL_COUNT)
    for name, materials in {
        "Steel in epoxy": [EPOXY, STEEL],
        "Rubber in epoxy": [EPOXY, RUBBER],
    }.items():
        start = time.perf_counter()
        matrices = assemble_peer(labels, materials)
        assembly_seconds = time.perf_counter() - start
        expected = [solve_peer(*matrices, k) for k in wavevectors[:PEER_WAVEVECTOR_COUNT]]
        solve_seconds = (time.perf_counter() - start - assembly_seconds) / len(expected)
        for count in (32, 1000):
            results = []

            def compute_bands(materials=materials, count=count, results=results):
                cell = nlk.UnitCell(labels, materials, size=(1, 1))
                results.append(cell.compute_frequencies(wavevectors[:count], BAND_COUNT))

            seconds = measure_seconds(compute_bands)
            peer_seconds = assembly_seconds + count * solve_seconds
            difference = np.abs(results[0][: len(expected)] / expected - 1).max()
            durations = map(format_duration, (seconds, peer_seconds))
            ratio = f"{peer_seconds / seconds:.3g}"
            yield [name, f"{count:,}", *durations, ratio, f"{difference:.2%}"]


if __name__ == "__main__":
    print_table(HEADER, generate_rows())
