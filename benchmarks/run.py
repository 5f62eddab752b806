"""Run the benchmarks named on the command line, or all, and write the tables of the book."""

import importlib
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

from peer_process import call_peer
from timing import print_table

BENCHMARKS = [
    "against_devito",
    "bulk_waves",
    "bulk_bands",
    "stop_bands",
    "features",
    "bulk_scale",
    "report_coverage",
]
RESULTS_DIRECTORY = Path(__file__).parent / "results"


def describe_machine():
    """Return a sentence on the hardware and the versions."""
    processor, devito_version = call_peer("devito_bar", "describe_environment")
    packages = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "scikit-fem"))
    return (
        f"Measured on {os.cpu_count()} cores ({processor}) under {platform.system()}, with Python "
        f"{platform.python_version()}, {packages} and Devito {devito_version}."
    )


def write_result(name, text):
    """Write one of the files that the Speed page includes."""
    (RESULTS_DIRECTORY / f"{name}.md").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_result("machine", describe_machine())
    for name in sys.argv[1:] or BENCHMARKS:
        module = importlib.import_module(name)
        write_result(name, print_table(module.HEADER, module.generate_rows()))
