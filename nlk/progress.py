"""Long loops: cache-sized chunks, and a delayed progress bar."""

import sys
import time
from collections.abc import Iterable, Iterator
from operator import length_hint

lazy from tqdm import tqdm

PROGRESS_DELAY_SECONDS = 3.0
CHUNK_VALUE_COUNT = 2**17  # 1 MB of float64, the size of a level 2 cache


def track_progress[T](items: Iterable[T], label: str) -> Iterator[T]:
    """Iterate over `items`, with a progress bar after `PROGRESS_DELAY_SECONDS`.

    tqdm's own delay would not do: its first use starts a helper process, however short the loop.
    """
    # JupyterLab keeps a red background wherever stderr was written, even after the bar is erased.
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    deadline = time.monotonic() + PROGRESS_DELAY_SECONDS
    remaining = iter(items)
    for count, item in enumerate(remaining, 1):
        yield item
        if time.monotonic() > deadline:
            total = length_hint(items) or None
            yield from tqdm(remaining, label, total, leave=False, file=stream, initial=count)


def split_into_chunks(
    row_count: int, row_length: int, value_count: int = CHUNK_VALUE_COUNT
) -> list[slice]:
    """Return slices over `row_count` rows, each of about `value_count` values in total."""
    step = max(1, value_count // max(row_length, 1))
    return [slice(start, min(start + step, row_count)) for start in range(0, row_count, step)]
