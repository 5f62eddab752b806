"""The schema of a saved `Kernel`."""

from dataclasses import dataclass

from nlk.media.report import Report

FORMAT_NAME = "nlk kernel"
VERSION = 2
EQUATION = (
    "density * a[i] = f[i] + sum over q = 1..bonds of ("
    "weights[q-1] * (u[i+q] - 2 u[i] + u[i-q]) + damping[q-1] * (v[i+q] - 2 v[i] + v[i-q])), "
    "where u, v and a are the displacement, velocity and acceleration of nodes that lie "
    "one spacing apart, and f is a force per unit volume"
)
UNITS = "the consistent set in which the kernel was made; omega is in radians per time"


@dataclass(kw_only=True)
class KernelDocument:
    """The entries of the file. Those with defaults are written for other programs, and not read."""

    equation: str = EQUATION
    units: str = UNITS
    spacing: float
    density: float
    bonds: int
    horizon: float | None = None
    stable_time_step: float | None = None
    weights: list[float]
    damping: list[float]
    report: Report | None

    def __post_init__(self) -> None:
        if len(self.weights) != self.bonds:
            raise ValueError(f"it has {len(self.weights)} weights for {self.bonds} bonds")


# Version 2 adds fields to the report. Their defaults hold for version 1, and `Report` derives
# `limited_by` from that version's `noise_limited`.
SCHEMAS = {1: KernelDocument, 2: KernelDocument}
