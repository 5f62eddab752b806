"""Atomic replacement of a text file."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

type FilePath = str | os.PathLike[str]


@contextmanager
def open_atomic(path: FilePath) -> Iterator[TextIO]:
    """Open a temporary file that replaces `path` on success; a failure leaves `path` intact."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no directory {target.parent}; create it")
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is a directory or a device; give a file name")
    temporary_path = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary_path.open("x", encoding="utf-8", newline="\n") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        os.replace(temporary_path, target)
    finally:
        temporary_path.unlink(missing_ok=True)
