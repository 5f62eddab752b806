"""Unit cells from PNG, TIFF and NumPy files."""

import numpy as np
import pytest
from cells import ALUMINIUM, EPOXY, STEEL
from PIL import Image, ImageFilter

import nlk

MATERIALS = [EPOXY, STEEL, None]
ROWS = np.array([[1, 0, 0, 0], [0, 0, 2, 0], [0, 0, 0, 0]], np.uint8)  # as a viewer shows them
LABELS = [[0, 0, 1], [0, 0, 0], [0, 2, 0], [0, 0, 0]]
COLOURS = np.array([(0, 0, 128), (255, 0, 0), (255, 255, 0)], np.uint8)


def make_palette_image():
    image = Image.fromarray(2 - ROWS).convert("P")
    image.putpalette(COLOURS[::-1].ravel().tolist())
    return image


IMAGES = {
    "grey": Image.fromarray(100 * ROWS + 7),
    "labels": Image.fromarray(ROWS),
    "16 bits": Image.fromarray(1000 * ROWS.astype(np.uint16) + 300),
    "colour": Image.fromarray(COLOURS[ROWS]),
    "palette": make_palette_image(),
    "transparent": Image.fromarray(np.uint8([(0, 0, 0, 255), (9, 9, 9, 255), (0, 0, 0, 0)])[ROWS]),
}


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("kind", IMAGES)
def test_image_is_read_dark_to_light_with_its_top_row_at_high_y(tmp_path, kind, suffix):
    IMAGES[kind].save(path := tmp_path / f"cell.{suffix}")
    assert nlk.read_unit_cell(path, MATERIALS, (4, 3)).labels.tolist() == LABELS


def test_dictionary_names_the_colours(tmp_path):
    IMAGES["colour"].save(path := tmp_path / "cell.png")
    materials = {"yellow": None, (255, 0, 0): STEEL, "#000080": EPOXY}
    cell = nlk.read_unit_cell(path, materials, (4, 3), "antiplane")
    assert (2 - cell.labels).tolist() == LABELS
    with pytest.raises(ValueError, match="must name each colour"):
        nlk.read_unit_cell(path, {"yellow": None, "red": STEEL}, (4, 3))


def test_tiff_pages_follow_z(tmp_path):
    pages = [Image.fromarray(100 * ROWS), Image.fromarray(0 * ROWS)]
    pages[0].save(path := tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    labels = nlk.read_unit_cell(path, MATERIALS, (4, 3, 2)).labels
    assert labels[..., 0].tolist() == LABELS
    assert not labels[..., 1].any()


def test_npy_file_holds_the_labels_themselves(tmp_path):
    np.save(path := tmp_path / "cell.npy", LABELS)
    assert nlk.read_unit_cell(path, MATERIALS, (4, 3)).labels.tolist() == LABELS


def test_large_image_is_refused_unless_resampled(tmp_path):
    IMAGES["grey"].resize((1200, 900), Image.Resampling.NEAREST).save(path := tmp_path / "big.png")
    with pytest.raises(ValueError, match=r"1200 × 900.*shape="):
        nlk.read_unit_cell(path, MATERIALS, (4, 3))
    assert nlk.read_unit_cell(path, MATERIALS, (4, 3), shape=(4, 3)).labels.tolist() == LABELS


def test_ambiguous_images_are_refused(tmp_path):
    path = tmp_path / "cell.png"
    IMAGES["grey"].filter(ImageFilter.GaussianBlur(0.7)).save(path)
    with pytest.raises(ValueError, match="blurred"):
        nlk.read_unit_cell(path, MATERIALS, 1)
    IMAGES["colour"].save(path)
    with pytest.raises(ValueError, match=r"3 colours .* for 2 materials"):
        nlk.read_unit_cell(path, MATERIALS[:2], 1)
    with pytest.raises(ValueError, match="dictionary"):
        nlk.read_unit_cell(path, [*MATERIALS, ALUMINIUM], 1)


@pytest.mark.parametrize("name", ["cell.png", "cell.npy"])
def test_file_of_another_kind_is_refused(tmp_path, name):
    (path := tmp_path / name).write_text("0,1\n1,0\n")
    with pytest.raises(ValueError, match=name):
        nlk.read_unit_cell(path, MATERIALS, 1)
