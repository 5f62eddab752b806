"""The cells of the benchmarks in two and three dimensions."""

import numpy as np

import nlk

EPOXY = nlk.Material(young_modulus=4.35e9, poisson_ratio=0.37, density=1180)
STEEL = nlk.Material(young_modulus=210e9, poisson_ratio=0.3, density=7800)
RUBBER = nlk.Material(young_modulus=1e7, poisson_ratio=0.49, density=1100)


def make_disc_labels(pixel_count, dimension=2, radius=0.3):
    """Return labels that are 1 in a central disc or sphere; `radius` is a fraction of the cell."""
    coordinates = (np.indices((pixel_count,) * dimension) + 0.5) / pixel_count - 0.5
    return (np.linalg.norm(coordinates, axis=0) < radius).astype(int)
