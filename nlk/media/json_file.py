"""Versioned JSON documents, the file format of every kernel."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
lazy import msgspec

from nlk.atomic_file import FilePath, open_atomic

MAX_FILE_BYTES = 10_000_000  # forty times the largest kernel
INFINITY = "Infinity"  # strict JSON has no literal for it


def save_document(path: FilePath, format_name: str, version: int, document: object) -> None:
    """Write the dataclass `document` atomically, after its `format_name` and `version`."""
    content = msgspec.to_builtins(document, enc_hook=_convert_numpy_value)
    content = {"format": format_name, "version": version} | _replace_value(
        content, math.inf, INFINITY
    )
    with open_atomic(path) as file:
        print(json.dumps(content, indent=2, allow_nan=False), file=file)


def load_document[T](
    path: FilePath, format_name: str, schemas: Mapping[int, type], build: Callable[[Any], T]
) -> T:
    """Read a file that `save_document` wrote, and return `build(document)`.

    Args:
        path: The file.
        format_name: The expected value of its "format".
        schemas: The dataclass against which each version is validated.
        build: Makes the result from the validated dataclass; it may raise `ValueError`.
    """
    path = Path(path).expanduser()
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is over {MAX_FILE_BYTES / 1e6:g} MB, so it is not a saved kernel")
    try:
        content = json.loads(path.read_bytes(), parse_constant=str)
        actual_format = content.get("format") if isinstance(content, dict) else None
        if actual_format != format_name:
            raise ValueError(f'its "format" is {actual_format!r:.40}, not {format_name!r}')
        version = content.get("version")
        if type(version) is not int or version < 1:
            raise ValueError(f'its "version" is {version!r:.40}')
        if version in schemas:
            content = _replace_value(content, INFINITY, math.inf)
            return build(msgspec.convert(content, schemas[version]))
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ValueError(
            f"{path} is damaged, or is not a saved {format_name}: {error}; save the kernel again"
        ) from None
    raise ValueError(
        f"{path} has version {version}, newer than the {max(schemas)} that this nlk reads; "
        "upgrade nlk"
    )


def _convert_numpy_value(value: np.generic | np.ndarray) -> Any:
    """Return a NumPy scalar or array as built-in types."""
    return value.tolist()


def _replace_value(content: Any, old: object, new: object) -> Any:
    """Return nested dictionaries and lists with each value equal to `old` replaced by `new`."""
    if isinstance(content, dict):
        return {key: _replace_value(item, old, new) for key, item in content.items()}
    if isinstance(content, list | tuple):
        return [_replace_value(item, old, new) for item in content]
    return new if content == old else content
