"""Learn nonlocal (peridynamic) kernels for waves in heterogeneous materials."""

from nlk import measures, paper
from nlk.experiments.bulk_experiment import BulkExperiment
from nlk.experiments.ends import Driven, Fixed, Free, Loaded, Open, Recorded
from nlk.experiments.experiment import Experiment
from nlk.experiments.loads import SampledSignal, Source
from nlk.experiments.record import Record
from nlk.learning.learn import learn
from nlk.learning.train import train
from nlk.media.bar import Bar
from nlk.media.dispersion import Dispersion
from nlk.media.kernel import Kernel
from nlk.media.layers import Layer
from nlk.media.material import Material
from nlk.media.report import Report
from nlk.media.tensor_kernel import TensorKernel
from nlk.media.two_scale import TwoScale
from nlk.media.unit_cell import UnitCell
from nlk.solvers.simulate import simulate
from nlk.solvers.valid_band import OutOfBandWarning
from nlk.validation import ToleranceError
lazy from nlk.io.dispersion import read_dispersion
lazy from nlk.io.export import write_kernel, write_record
lazy from nlk.io.images import read_unit_cell
lazy from nlk.io.lammps import write_lammps
lazy from nlk.io.layers import read_layers
lazy from nlk.io.records import read_record
lazy from nlk.io.signals import read_signal
lazy from nlk.solvers.assembly import assemble_lattice

__all__ = [
    "Bar",
    "BulkExperiment",
    "Dispersion",
    "Driven",
    "Experiment",
    "Fixed",
    "Free",
    "Kernel",
    "Layer",
    "Loaded",
    "Material",
    "Open",
    "OutOfBandWarning",
    "Record",
    "Recorded",
    "Report",
    "SampledSignal",
    "Source",
    "TensorKernel",
    "ToleranceError",
    "TwoScale",
    "UnitCell",
    "assemble_lattice",
    "learn",
    "measures",
    "paper",
    "read_dispersion",
    "read_layers",
    "read_record",
    "read_signal",
    "read_unit_cell",
    "simulate",
    "train",
    "write_kernel",
    "write_lammps",
    "write_record",
]
