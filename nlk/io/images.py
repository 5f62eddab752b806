"""Unit cells from images."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nlk.atomic_file import FilePath
from nlk.io.sources import import_optional_dependency
from nlk.media.bulk.element import Physics
from nlk.media.bulk.labels import MAX_ELEMENT_COUNTS, check_element_count, validate_materials
from nlk.media.material import Material
from nlk.media.unit_cell import UnitCell
from nlk.validation import Array, validate_count

type Colour = str | float | tuple[int, int, int]

IMAGE_FORMATS = ("PNG", "TIFF", "BMP", "GIF", "JPEG")
MAX_PIXEL_COUNT = 2**26  # in the file, before resampling; 8192² or 400³
LUMA_WEIGHTS = np.array([299, 587, 114])  # ITU-R 601, as in a conversion to grey
MAX_LISTED_COLOUR_COUNT = 6


def read_unit_cell(
    path: FilePath,
    materials: Sequence[Material | None] | Mapping[Colour, Material | None],
    size: ArrayLike,
    physics: Physics = "elastic",
    refinement: int | None = None,
    *,
    shape: Sequence[int] | None = None,
) -> UnitCell:
    """Read a unit cell from an image in which each material has one flat colour.

    The image's top row is at high y, and the pages of a TIFF stack follow z. Transparent pixels
    count as white. A `.npy` file holds the `labels` of `UnitCell`, indexed `[x, y]` or `[x, y, z]`.

    Args:
        path: A PNG or TIFF image in grey, palette or colour, or a `.npy` file.
        materials: One for each colour, from the darkest to the lightest, with `None` for a void.
            Or a dictionary from each colour, such as `"red"`, `"#ff0000"`, `(255, 0, 0)` or a
            grey level, to its material.
        size: The cell's length along each axis.
        physics: As for `UnitCell`.
        refinement: As for `UnitCell`.
        shape: The pixels along each axis to which the image is resampled, by nearest neighbour.
    """
    path = Path(path).expanduser()
    solids = validate_materials(
        [*materials.values()] if isinstance(materials, Mapping) else materials
    )
    is_array = path.suffix.lower() == ".npy"
    pixels = _read_array(path) if is_array else _read_image(path)
    pixels = _resample_pixels(pixels, shape)
    check_element_count(
        pixels.shape[:-1], f"{path} has", "resample it by giving the pixel counts as shape=(...)"
    )
    if isinstance(materials, Mapping):
        labels = _match_colours(path, pixels, list(materials))
    else:
        labels = pixels[..., 0] if is_array else _rank_colours(path, pixels, len(solids))
    return UnitCell(labels, solids, size, physics, refinement)


def _read_array(path: Path) -> Array:
    """Return the labels in a `.npy` file as `[x, y, (z), 1]`, mapped and not yet read."""
    try:
        labels = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not an array of numbers from np.save: {error}") from None
    if labels.ndim not in MAX_ELEMENT_COUNTS:
        raise ValueError(f"{path} must hold labels[x, y] or [x, y, z], got shape {labels.shape}")
    return labels[..., None]


def _read_image(path: Path) -> Array:
    """Return the pixels `[x, y, (z), channel]`; a grey image has one channel."""
    pillow = import_optional_dependency("PIL.Image")
    with path.open("rb") as file:
        try:
            image = pillow.open(file, formats=IMAGE_FORMATS)
            page_count = getattr(image, "n_frames", 1)
            if (pixel_count := image.width * image.height * page_count) > MAX_PIXEL_COUNT:
                raise ValueError(f"it has {pixel_count:,} pixels, over {MAX_PIXEL_COUNT:,}")
            pages = np.stack([_convert_page(image, index) for index in range(page_count)], axis=2)
        except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError) as error:
            raise ValueError(
                f"{path} cannot be read as an image of a cell: {error}; save it again as PNG, "
                "as TIFF with pages of one size, or with np.save"
            ) from None
    pixels = pages[::-1].swapaxes(0, 1)
    pixels = pixels[..., :1] if (pixels == pixels[..., :1]).all() else pixels
    return pixels[:, :, 0] if page_count == 1 else pixels


def _convert_page(image: Any, index: int) -> Array:
    """Return page `index` as a viewer shows it, `[row, column, channel]`."""
    image.seek(index)
    page = import_optional_dependency("PIL.ImageOps").exif_transpose(image)
    if page.mode.startswith(("I", "F")):  # over 8 bits, which a conversion would clip
        return np.asarray(page)[..., None]
    pillow = import_optional_dependency("PIL.Image")
    background = pillow.new("RGBA", page.size, "white")
    return np.asarray(pillow.alpha_composite(background, page.convert("RGBA")))[..., :3]


def _resample_pixels(pixels: Array, shape: Sequence[int] | None) -> Array:
    """Return the pixels at the centres of a grid of `shape`."""
    if shape is None:
        return pixels
    if np.shape(shape) != (pixels.ndim - 1,):
        raise ValueError(f"shape must be {pixels.ndim - 1} pixel counts, got {shape!r:.60}")
    counts = [validate_count("shape", count, MAX_ELEMENT_COUNTS[2]) for count in shape]
    check_element_count(counts, "shape makes", "reduce shape")
    indices = [
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(counts, pixels.shape)
    ]
    return pixels[np.ix_(*indices)]


def _list_colours(pixels: Array) -> tuple[Array, Array, str]:
    """Return the distinct colours from dark to light, each pixel's index into them, and a list."""
    colours, indices = np.unique(pixels.reshape(-1, pixels.shape[-1]), axis=0, return_inverse=True)
    order = np.argsort(_compute_luma(colours), kind="stable")
    names = [str(c[0] if len(c) == 1 else tuple(c)) for c in colours[order].tolist()]
    if len(names) > MAX_LISTED_COLOUR_COUNT:
        names[MAX_LISTED_COLOUR_COUNT - 1 : -1] = ["..."]
    return colours[order], np.argsort(order)[indices].reshape(pixels.shape[:-1]), ", ".join(names)


def _compute_luma(colours: Array) -> Array:
    """Return the brightness of `colours[colour, channel]`."""
    return (colours * LUMA_WEIGHTS).sum(axis=1)


def _rank_colours(path: Path, pixels: Array, material_count: int) -> Array:
    """Return the labels that number the colours from dark to light."""
    colours, labels, names = _list_colours(pixels)
    summary = f"{path} has {len(colours)} colours ({names}) for {material_count} materials"
    if len(colours) > material_count:
        raise ValueError(
            f"{summary}; give a material for each colour or, if the edges are blurred by "
            "anti-aliasing or JPEG compression, threshold the image and save it as PNG"
        )
    if colours.shape[1] == 1 and np.isin(colours, np.arange(material_count)).all():
        return pixels[..., 0]  # the grey levels are the labels themselves
    if len(colours) < material_count or not np.diff(_compute_luma(colours)).all():
        raise ValueError(
            f"{summary}, and their brightness does not tell which is which; give materials as a "
            "dictionary from each colour to its material"
        )
    return labels


def _match_colours(path: Path, pixels: Array, keys: list[Colour]) -> Array:
    """Return the index in `keys` of each pixel's colour."""
    colours, labels, names = _list_colours(pixels)
    try:
        parse = import_optional_dependency("PIL.ImageColor").getrgb
        values = [np.broadcast_to(parse(k)[:3] if isinstance(k, str) else k, 3) for k in keys]
    except ValueError as error:
        raise ValueError(
            f"materials must have colour names, (red, green, blue) or grey levels as keys: {error}"
        ) from None
    matches = (colours[:, None] == np.reshape(values, (-1, 3))).all(axis=2)
    if (matches.sum(axis=1) != 1).any():
        raise ValueError(
            f"materials must name each colour of {path} once: it has {len(colours)} ({names}), "
            f"and materials has {keys!r:.80}; if its edges are blurred, threshold the image"
        )
    return matches.argmax(axis=1)[labels]
