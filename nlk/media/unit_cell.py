"""A periodic microstructure in two or three dimensions."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from nlk.blas import limit_blas_threads
from nlk.media.bulk.bloch_solver import BlochSolver
from nlk.media.bulk.element import Physics
from nlk.media.bulk.labels import (
    MAX_ELEMENT_COUNTS,
    check_element_count,
    validate_labels,
    validate_materials,
)
from nlk.media.bulk.reduced_model import ReducedModel
from nlk.media.bulk.refinement import LOWEST_BAND_COUNT, MESH_TOLERANCE, RefinementStudy
from nlk.media.bulk.zone import (
    fold_phases,
    list_zone_grid,
    refine_minimum,
    validate_coordinates,
    validate_lengths,
)
from nlk.media.material import Material
from nlk.validation import Array, set_frozen_fields, validate_count

logger = logging.getLogger(__name__)

MAX_BAND_COUNT = 40  # the default mesh resolves far fewer
BASIS_TOLERANCES = {2: 1e-4, 3: 3e-3}  # by dimension, on ω²; far below the error of the mesh
EDGE_GRID_COUNTS = {2: 12, 3: 6}  # by dimension: samples along each axis that seek the band edge


@dataclass(frozen=True, eq=False, repr=False, init=False)
class UnitCell:
    """A rectangular cell of isotropic solids and voids, repeated along every axis.

    Args:
        labels: `labels[i, j]` or `labels[i, j, l]` indexes `materials` along x, y and z.
        materials: A `Material` for each label, or `None` for a void.
        size: The cell's length along each axis.
        physics: `"elastic"`, which is plane strain in two dimensions, `"plane_stress"` or
            `"antiplane"`.
        refinement: The number of finite elements along a pixel's edge. By default, the least
            that puts the lowest four bands within 1% of their limit.

    Example:
        >>> import nlk
        >>> soft, stiff = nlk.Material(2.5, 0.25, density=1), nlk.Material(10, 0.25, density=3)
        >>> laminate = nlk.UnitCell([[0], [1]], [soft, stiff], size=(1, 1), physics="antiplane")
        >>> laminate.density, laminate.effective_stiffness[0, :, 0].diagonal().round(6)
        (2.0, array([1.6, 2.5]))
    """

    labels: Array
    materials: tuple[Material | None, ...]
    size: Array
    physics: Physics
    _given_refinement: int | None
    _study: RefinementStudy
    _models: dict[tuple[int, float], ReducedModel]

    def __init__(
        self,
        labels: ArrayLike,
        materials: Sequence[Material | None],
        size: ArrayLike,
        physics: Physics = "elastic",
        refinement: int | None = None,
    ) -> None:
        materials = validate_materials(materials)
        labels = validate_labels(labels, materials)
        size = validate_lengths("size", size, labels.ndim)
        choices = get_args(Physics.__value__)[: 3 if labels.ndim == 2 else 1]
        if not isinstance(physics, str) or physics not in choices:
            raise ValueError(
                f"physics must be {' or '.join(map(repr, choices))} in {labels.ndim} dimensions, "
                f"got {physics!r:.60}"
            )
        if refinement is not None:
            refinement = validate_count("refinement", refinement, MAX_ELEMENT_COUNTS[2])
            shape = [refinement * count for count in labels.shape]
            check_element_count(shape, f"refinement={refinement} makes", "reduce refinement")
        set_frozen_fields(
            self,
            labels=labels,
            materials=materials,
            size=size,
            physics=physics,
            _given_refinement=refinement,
            _study=RefinementStudy(labels, materials, size, physics),
            _models={},
        )

    @property
    def dimension(self) -> int:
        """The number of axes, 2 or 3."""
        return self.labels.ndim

    @property
    def component_count(self) -> int:
        """The number of components of displacement, which is that of the acoustic branches."""
        return 1 if self.physics == "antiplane" else self.dimension

    @cached_property
    def density(self) -> float:
        """The mean density [mass/volume], voids included."""
        densities = np.array([material.density if material else 0 for material in self.materials])
        return float(densities[self.labels].mean())

    @cached_property
    def _default_mesh(self) -> tuple[int, float]:
        """The default refinement and its error."""
        with limit_blas_threads():
            refinement, error = self._study.select_refinement()
        self._study.release_solvers(refinement)
        logger.info("unit cell: refinement %d, estimated mesh error %.2g", refinement, error)
        if error > MESH_TOLERANCE:
            warnings.warn(
                f"the lowest bands have an estimated error of {error:.1%} at refinement="
                f"{refinement}, the finest default mesh; stiff pixels that touch at a corner "
                "converge slowly, so join or part them, or give a higher refinement",
                stacklevel=2,
            )
        return refinement, error

    @property
    def refinement(self) -> int:
        """The number of finite elements along a pixel's edge."""
        return self._given_refinement or self._default_mesh[0]

    @cached_property
    def mesh_error(self) -> float:
        """The estimated relative error of the lowest four bands, from a second mesh."""
        if self._given_refinement is None:
            return self._default_mesh[1]
        with limit_blas_threads():
            error = self._study.estimate_error(self.refinement)
        self._study.release_solvers(self.refinement)
        return error

    @property
    def bloch_solver(self) -> BlochSolver:
        """The mesh and its eigensolver, for the package's own use."""
        return self._study.get_solver(self.refinement)

    def train_model(
        self, band_count: int = LOWEST_BAND_COUNT, tolerance: float = 1.0
    ) -> ReducedModel:
        """Return a reduced model of the bands, for the package's own use.

        Args:
            band_count: The least number of bands that it holds.
            tolerance: The relative error in ω², if it must be below the default.
        """
        key = max(band_count, LOWEST_BAND_COUNT), min(tolerance, BASIS_TOLERANCES[self.dimension])
        if key not in self._models:
            with limit_blas_threads():
                model = self.bloch_solver.train_model(*key)
                self._models[key] = self.bloch_solver.compress_bands(model, *key)
        return self._models[key]

    @cached_property
    def effective_stiffness(self) -> Array:
        """The homogenised moduli C[i, j, k, l] [force/area] in σ_ij = Σ C_ijkl·∂u_k/∂x_l.

        In antiplane shear the displacement has one component, so the shape is (1, 2, 1, 2).
        """
        stiffness = self.bloch_solver.compute_effective_stiffness()
        stiffness.flags.writeable = False
        return stiffness

    def compute_frequencies(self, wavevectors: ArrayLike, band_count: int) -> Array:
        """Return ω [rad/time] as `[wavevector, band]`, ascending.

        Args:
            wavevectors: `[wavevector, axis]` [rad/length], in any Brillouin zone.
            band_count: The number of bands, from the lowest.
        """
        wavevectors = validate_coordinates("wavevectors", wavevectors, self.dimension)
        band_count = validate_count("band_count", band_count, MAX_BAND_COUNT)
        if band_count > (dof_count := self.bloch_solver.mesh.dof_count):
            raise ValueError(
                f"band_count={band_count} exceeds the {dof_count} bands of the mesh; "
                f"give a refinement above {self.refinement}"
            )
        model = self.train_model(band_count)
        phases = fold_phases(wavevectors * self.size)
        with limit_blas_threads():
            frequencies = np.sqrt(np.sort(model.solve_modes(phases, band_count)[0]))
        frequencies[~phases.any(axis=1), : self.component_count] = 0
        return frequencies

    @cached_property
    def band_edge(self) -> float:
        """The lowest ω [rad/time] on the Brillouin zone's boundary or on an optical band."""
        model = self.train_model()
        count = EDGE_GRID_COUNTS[self.dimension]
        grid = list_zone_grid([count] * self.dimension)
        step = np.full(self.dimension, np.pi / count)

        def find_minimum(band: int, samples: Array, step: Array) -> float:
            def compute_squares(phases: Array) -> Array:
                return model.solve_modes(fold_phases(phases), band + 1)[0][:, band]

            return refine_minimum(compute_squares, samples[compute_squares(samples).argmin()], step)

        with limit_blas_threads():
            minima = [
                find_minimum(0, grid[np.isclose(np.abs(grid[:, axis]), np.pi)], step * (1 - normal))
                for axis, normal in enumerate(np.eye(self.dimension))
            ]
            if model.size > self.component_count:
                minima.append(find_minimum(self.component_count, grid, step))
        return float(np.sqrt(min(minima)))

    def __repr__(self) -> str:
        pixels = " × ".join(map(str, self.labels.shape))
        size = " × ".join(f"{length:g}" for length in self.size)
        return f"UnitCell({pixels} pixels, size {size}, {self.physics}, density {self.density:.6g})"
