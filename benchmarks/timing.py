"""Measurement of time and memory, shared by all benchmarks."""

import itertools
import time
import tracemalloc

MAX_RUN_COUNT = 2000


def measure_seconds(function, budget_seconds=2.0):
    """Return the shortest of as many runs as fit the budget; at least two, as the first imports."""
    durations = []
    while len(durations) < 2 or (
        sum(durations) < budget_seconds and len(durations) < MAX_RUN_COUNT
    ):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def measure_megabytes(function):
    """Return the peak of the memory that `function` allocates."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def format_duration(seconds):
    """Return three significant digits and a unit."""
    value, unit = (seconds * 1e3, "ms") if round(seconds, 3) < 1 else (seconds, "s")
    return f"{value:.3g}\N{NO-BREAK SPACE}{unit}"


def print_table(header, rows):
    """Print a Markdown table, each row as it arrives, and return its text."""
    lines = []
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        lines.append("| " + " | ".join(row) + " |")
        print(lines[-1], flush=True)
    return "\n".join(lines)
