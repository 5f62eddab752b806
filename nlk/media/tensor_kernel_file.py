"""The schema of a saved `TensorKernel`."""

from dataclasses import dataclass

from nlk.media.kernel_file import UNITS
from nlk.media.report import Report

FORMAT_NAME = "nlk tensor kernel"
VERSION = 1
EQUATION = (
    "density * a(x) = f(x) + sum over b of weights[b] @ (u(x + offsets[b] * spacing) - u(x)), "
    "where u and a are the displacement and acceleration vectors of the node at x, each of "
    "weights is a matrix given by rows, and f is a force per unit volume"
)


@dataclass(kw_only=True)
class TensorKernelDocument:
    """The entries of the file. Those with defaults are written for other programs, and not read."""

    equation: str = EQUATION
    units: str = UNITS
    spacing: list[float]
    density: float
    horizon: float | None = None
    stable_time_step: float | None = None
    report: Report | None
    offsets: list[list[int]]
    weights: list[list[list[float]]]


SCHEMAS = {1: TensorKernelDocument}
