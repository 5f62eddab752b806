"""A kernel's error in group velocity, estimated from its equation error on records.

If the records have the dispersion relation ω(k) and the kernel ω̃(k), the residual of the
kernel's equation of motion has the spatial spectrum (ω² − ω̃²)·û. Regression on û over time
gives that factor at each wavenumber, and the unexplained part gives its uncertainty.
"""

import math

import numpy as np
import scipy

from nlk.learning.rollout import Rollout
from nlk.media.kernel import Kernel
from nlk.media.lattice_symbol import evaluate_symbol
from nlk.solvers.stencil import Stencil
from nlk.validation import Array

MIN_WAVENUMBER_COUNT = 100  # on the first branch, so that the band's top is found to 1%
DIFFERENCE_STEP = 0.15  # of the wavenumber; a longer one averages over the band edge
MIN_DIFFERENCE_STEP = 0.07  # of the branch; a shorter one amplifies the uncertainty
COVERAGE_FACTOR = 1.5  # a higher band can bias the regression by more than it leaves unexplained
LEAKAGE_SLOPE = 0.03  # the relative error in group velocity assumed where the records have no wave


def estimate_group_velocity_error(kernel: Kernel, rollout: Rollout) -> tuple[Array, Array]:
    """Return frequencies on the kernel's first branch, and a bound on its error at each.

    Each wavenumber is judged by the record that determines it best. The bound is a finite
    difference of the error in ω plus the uncertainties at both of its ends, over c₀.

    Args:
        kernel: An undamped kernel on the grid of `rollout`.
        rollout: The records.
    """
    max_angle = kernel.branch_top[0] * kernel.spacing
    max_node_count = max(nodes.stop - nodes.start for _, nodes in rollout.interiors)
    fft_length = scipy.fft.next_fast_len(
        max(max_node_count, math.ceil(2 * np.pi * MIN_WAVENUMBER_COUNT / max_angle)), real=True
    )
    angle = 2 * np.pi * scipy.fft.rfftfreq(fft_length)
    angle = angle[angle < max_angle]
    weights = kernel.weights * rollout.force_scale
    symbol = evaluate_symbol(weights, angle)  # (ω̃·Δt)²
    stencil = Stencil(weights)
    internal_force = np.array([stencil(u) for u in rollout.displacement])

    shifts = []
    variances = []
    for interior in rollout.interiors:
        fields = [
            a[interior] for a in (rollout.displacement, internal_force, rollout.unbalanced_load)
        ]
        # A squared Hann window, without its zero end points.
        taper = np.hanning(fields[0].shape[1] + 2)[1:-1] ** 2
        u, force, load = scipy.fft.rfft(taper * fields, fft_length)[..., : len(angle)]
        power = np.sum(np.abs(u) ** 2, axis=0) + np.finfo(float).tiny
        shift = np.sum(((force + load) * u.conj()).real, axis=0) / power
        unexplained = np.sum(np.abs(force + load - shift * u) ** 2, axis=0) / power
        # Spectral leakage shows as a frequency that is not this wavenumber's.
        leakage = np.sum((force * u.conj()).real, axis=0) / power + symbol
        shifts.append(shift)
        variances.append(unexplained + (LEAKAGE_SLOPE * leakage) ** 2)

    best = np.argmin(variances, axis=0), np.arange(len(angle))
    omega = np.sqrt(symbol) / rollout.time_step
    to_omega = np.append(0, 1 / (2 * omega[1:] * rollout.time_step**2))  # dω = d(ω²)/2ω
    # Second differences in time lower the records' ω by ω³Δt²/24, unless they made the records.
    omega_error = np.array(shifts)[best] * to_omega
    uncertainty = np.sqrt(variances)[best] * to_omega + omega**3 * rollout.time_step**2 / 24

    lower = np.arange(len(angle))
    steps = np.maximum(DIFFERENCE_STEP * lower, MIN_DIFFERENCE_STEP * len(angle)).astype(int)
    upper = (lower + steps)[lower + steps < len(angle)]
    lower = lower[: len(upper)]
    difference = np.abs(omega_error[upper] - omega_error[lower])
    difference += COVERAGE_FACTOR * (uncertainty[upper] + uncertainty[lower])
    bound = difference * kernel.spacing / (angle[upper - lower] * kernel.wave_speed)
    return omega[(lower + upper) // 2], bound
