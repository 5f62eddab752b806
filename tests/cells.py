"""Unit cells and loads for the tests in two and three dimensions, in SI units."""

from functools import cache

import numpy as np
import scipy

import nlk

EPOXY = nlk.Material(young_modulus=4.35e9, poisson_ratio=0.37, density=1180)
STEEL = nlk.Material(young_modulus=210e9, poisson_ratio=0.3, density=7800)
ALUMINIUM = nlk.Material(young_modulus=70e9, poisson_ratio=0.33, density=2700)
RUBBER = nlk.Material(young_modulus=1e7, poisson_ratio=0.49, density=1100)
CELL_SIZE = 1e-3


def make_shear_material(shear_modulus, density=1.0):
    return nlk.Material(2.5 * shear_modulus, 0.25, density)


def make_disc_labels(pixel_count, radius=0.3, dimension=2):
    coordinates = (np.indices((pixel_count,) * dimension) + 0.5) / pixel_count - 0.5
    return (np.linalg.norm(coordinates, axis=0) < radius).astype(int)


def make_square_labels(pixel_count):
    return np.pad(np.ones((pixel_count // 2,) * 2, int), pixel_count // 4)


def make_random_labels(seed, shape):
    """Return smooth random inclusions on a third of the cell."""
    noise = np.random.default_rng(seed).standard_normal(shape)
    field = scipy.ndimage.gaussian_filter(noise, np.array(shape) / 8, mode="wrap")
    return (field > np.quantile(field, 2 / 3)).astype(int)


@cache
def get_learned_pair(name):
    """Return a kernel and its coarse cell, which has no symmetry unless it is a sphere."""
    labels = make_square_labels(4)
    labels[2, 2] = 0
    size = (CELL_SIZE, 1.25 * CELL_SIZE)
    arguments = {
        "antiplane": (labels, [EPOXY, ALUMINIUM], size, "antiplane"),
        "plane_strain": (labels, [EPOXY, ALUMINIUM], size, "elastic"),
        "perforated": (labels, [ALUMINIUM, None], size, "plane_stress"),
        "sphere": (make_disc_labels(3, 0.2, 3), [EPOXY, STEEL], CELL_SIZE, "elastic"),
    }
    cell = nlk.UnitCell(*arguments[name], refinement=1)
    if name == "sphere":
        return nlk.learn(cell, tolerance=0.02, max_omega=0.6 * cell.band_edge), cell
    return nlk.learn(cell), cell


def make_gaussian(width, direction, centre=0.0):
    def compute_profile(points):
        return np.outer(np.exp(-((points - centre) ** 2).sum(axis=1) / (2 * width**2)), direction)

    return compute_profile


def make_burst(omega, width=4.0):
    """Return a signal whose envelope has the deviation `width`, in radians, and ends at ten."""
    return lambda t: np.sin(omega * t) * np.exp(-((omega * t / width - 5) ** 2) / 2)
