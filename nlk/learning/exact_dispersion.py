"""Learning from a dispersion relation that is known exactly: a periodic bar's, or a kernel's."""

import math
from dataclasses import replace

import numpy as np

from nlk.learning.band_search import learn_widest_band
from nlk.learning.exact_problem import ExactDispersion
from nlk.learning.feasibility import FeasibilityTest
from nlk.learning.grid import GridConstraints
from nlk.media.bar import Bar
from nlk.media.bernstein import HORIZON_TOLERANCE
from nlk.media.kernel import Kernel
from nlk.media.layers import Layer
from nlk.media.report import Report

VALID_BAND_RATIO = 0.95  # of the band edge, at which the group velocity has a square-root zero
KERNEL_BAND_RATIO = 0.98  # of a kernel's cut-off frequency, where its report allows more
PHASE_BAND_RATIO = 0.9995  # of the band edge: packets spill past the valid band
CLOSED_GAP_WIDTH = 1e-6  # of the band edge; a narrower stop band attenuates nothing measurable
WIDE_GAP_WIDTH = 0.3  # above it the band turns over gently, and its end is cheap to fit
MAX_CEILING_EXCESS = 0.025  # of the band edge, by which the kernel's frequencies may exceed it
MAX_GAP_PENETRATION = 0.3  # the same, as a fraction of the stop band's width
SPACING_RATIOS = (1.0, 0.92, 0.84, 0.75)  # to the period; a finer grid can round off the band edge
GAPLESS_SPACING_RATIO = 0.5  # without a gap the band must not level off at π/P
MIN_GAP_BAND_RATIO = 0.9  # a kernel valid this close to its cut-off models a stop band
EDGE_ITERATION_COUNT = 3  # each fixed-point step gains a factor of about πQ


def learn_periodic_bar(
    bar: Bar, tolerance: float, max_omega: float, grid: GridConstraints
) -> tuple[Kernel, Report]:
    """Return a kernel of unit density for the first band of `bar`, and its report.

    ω² is even in k and has the period 2π/P, so about one node to a cell is enough.
    """
    elastic_bar = _build_elastic_equivalent(bar)
    edge = elastic_bar.band_edge
    gap_width = elastic_bar.stop_band[1] / edge - 1
    has_gap = gap_width >= CLOSED_GAP_WIDTH
    ratios = SPACING_RATIOS if has_gap else [GAPLESS_SPACING_RATIO]
    ceiling = edge * (1 + min(MAX_CEILING_EXCESS, MAX_GAP_PENETRATION * gap_width))
    band_limit = VALID_BAND_RATIO * edge
    fits_whole_band = gap_width > WIDE_GAP_WIDTH and max_omega > band_limit and not bar.is_lossy
    fits_whole_band &= (grid.spacing or 0) <= bar.period * (1 + HORIZON_TOLERANCE)
    test = FeasibilityTest(
        ExactDispersion(bar, bar.wave_speed, bar.is_lossy),
        grid,
        band_limit,
        preferred_spacings=[ratio * bar.period for ratio in ratios],
        gap_ceiling=ceiling if has_gap else math.inf,
        max_phase_omega=PHASE_BAND_RATIO * edge if fits_whole_band else 0,
    )
    source = f"a {'lossy ' * bar.is_lossy}periodic bar of period {bar.period:.4g}"
    reason = f"the valid band ends at {VALID_BAND_RATIO:.0%} of the band edge"
    return learn_widest_band(test, source, tolerance, max_omega, reason)


def resample_kernel(
    original: Kernel, tolerance: float, max_omega: float, grid: GridConstraints
) -> tuple[Kernel, Report]:
    """Return a kernel of unit density with the waves of `original`, and its report.

    The error and the uncertainty that the original's report states carry over.
    """
    original.require_stable()
    previous = original.report
    cutoff = original.branch_top[1]
    band_limit = previous.max_omega if previous else VALID_BAND_RATIO * cutoff
    band_limit = min(band_limit, KERNEL_BAND_RATIO * cutoff)
    has_gap = min(band_limit, max_omega) > MIN_GAP_BAND_RATIO * cutoff and not original.is_damped
    ceiling = original.highest_frequency * (1 + MAX_CEILING_EXCESS)
    test = FeasibilityTest(
        ExactDispersion(original, original.wave_speed, original.is_damped),
        grid,
        band_limit,
        preferred_spacings=[original.spacing],
        gap_ceiling=ceiling if has_gap else math.inf,
    )
    source = f"a kernel of spacing {original.spacing:.4g}"
    reason = "the source is valid no further"
    kernel, report = learn_widest_band(test, source, tolerance, max_omega, reason)
    if grid.admits_kernel(original) and kernel.bonds >= original.bonds:
        weights, damping = np.array([original.weights, original.damping]) / original.density
        kernel = Kernel(original.spacing, weights, 1, damping)
        report = replace(report, error=0.0)
    if previous:
        added_width = report.error * original.wave_speed
        report = replace(
            report,
            source=f"{source}, itself within {previous.error:.2g} of {previous.source}",
            noise_limited=previous.noise_limited,
            limited_by=report.limited_by or previous.limited_by,
            min_omega=min(previous.min_omega, report.max_omega),
            band=tuple((omega, width + added_width) for omega, width in previous.band),
            interior_error=previous.interior_error,
        )
    return kernel, report


def _build_elastic_equivalent(bar: Bar) -> Bar:
    """Return the lossless bar whose moduli are those of `bar` at its own band edge.

    Constant Q makes a modulus rise with frequency, which moves the band edge by several percent
    if `reference_omega` is far from it.
    """
    elastic_bar = bar
    for _ in range(EDGE_ITERATION_COUNT * bar.is_lossy):
        stack = bar.stack
        speed_factor = np.abs(stack.compute_speed_factor(np.array([elastic_bar.band_edge])))[:, 0]
        moduli = stack.modulus * speed_factor**2
        elastic_bar = Bar.periodic(list(map(Layer, stack.thickness, moduli, stack.density)))
    return elastic_bar
