"""Validation of a unit cell's image of labels."""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike

from nlk.media.material import Material
from nlk.validation import Array, validate_finite

# By dimension. At these sizes the bands take minutes and about 3 GB.
MAX_ELEMENT_COUNTS = {2: 512**2, 3: 48**3}


def validate_materials(materials: Sequence[Material | None]) -> tuple[Material | None, ...]:
    """Return `materials` as a tuple; raise unless each is a `Material` or `None`."""
    if not isinstance(materials, Sequence | np.ndarray) or not all(
        material is None or isinstance(material, Material) for material in materials
    ):
        raise ValueError(
            f"materials must be a list of Material, with None for a void, got {materials!r:.80}"
        )
    return tuple(materials)


def check_element_count(shape: Sequence[int], description: str, remedy: str) -> None:
    """Raise if a grid of `shape` is larger than `MAX_ELEMENT_COUNTS` allows."""
    limit = MAX_ELEMENT_COUNTS[len(shape)]
    if np.prod(shape, dtype=float) > limit:
        edge = round(limit ** (1 / len(shape)))
        raise ValueError(
            f"{description} {' × '.join(map(str, shape))} elements, and the limit is {limit:,} "
            f"({' × '.join([str(edge)] * len(shape))}); {remedy}"
        )


def validate_labels(labels: ArrayLike, materials: Sequence[Material | None]) -> Array:
    """Return a read-only integer copy of `labels`; raise unless they describe one solid."""
    values = validate_finite("labels", labels)
    if values.ndim not in MAX_ELEMENT_COUNTS or not values.size:
        raise ValueError(
            f"labels must be indexed [x, y] or [x, y, z], got shape {values.shape}; "
            "for one dimension use Bar.periodic"
        )
    check_element_count(values.shape, "labels has", "downsample the image")
    is_valid = np.isin(values, np.arange(len(materials)))
    if not is_valid.all():
        raise ValueError(
            f"labels must be integers from 0 to {len(materials) - 1} that index materials, but "
            f"the label {values[~is_valid][0]:g} has no material; list one for each label"
        )
    indices = values.astype(int)
    indices.flags.writeable = False
    is_solid = find_solid(indices, materials)
    if not is_solid.any():
        raise ValueError("labels holds only voids; give at least one label a Material")
    if not is_connected(is_solid):
        raise ValueError(
            "the voids in labels disconnect the solid, or leave it joined only at corners or "
            "edges; its pixels must be connected through their faces, within the cell and to the "
            "next cell along every axis, so remove loose pieces or fill the voids with a material"
        )
    return indices


def find_solid(labels: Array, materials: Sequence[Material | None]) -> Array:
    """Return whether each pixel of `labels` is solid."""
    return np.array([material is not None for material in materials])[labels]


def is_connected(is_solid: Array) -> bool:
    """Return whether the periodic repetition of the pixels `is_solid` is one body."""
    # Two periods along each axis tell a strip or an island from a solid that spans the lattice.
    tiled = np.tile(is_solid, (2,) * is_solid.ndim)
    regions, region_count = scipy.ndimage.label(tiled)
    faces = [regions.take([0, -1], axis).swapaxes(0, axis) for axis in range(tiled.ndim)]
    links = np.hstack([face.reshape(2, -1) for face in faces])
    return label_components(links[:, links.all(axis=0)] - 1, region_count).max(initial=0) == 0


def label_components(links: Array, vertex_count: int) -> Array:
    """Return each vertex's connected component in the graph with the edges `links[2, edge]`."""
    graph = scipy.sparse.coo_array((np.ones(links.shape[1]), tuple(links)), (vertex_count,) * 2)
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
