import tempfile
from pathlib import Path

import numpy as np

import nlk

output_directory = tempfile.mkdtemp()
image_file = Path(output_directory) / "labels.npy"
np.save(image_file, np.tri(12, 9, -4))
materials = [nlk.Material(3, 0.35, 1.2), nlk.Material(40, 0.2, 2.5)]
size = (2, 3)
physics = "antiplane"
tolerance = 1e-4
