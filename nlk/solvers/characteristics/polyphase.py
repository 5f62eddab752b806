"""Polyphase decomposition of the waveguide's inputs.

If every delay is a multiple of g steps, the steps with different remainders modulo g never mix:
there are g independent waveguides, each g times as coarse. Their inputs are nearly dependent, so
it is enough to run a few linear combinations of them.
"""

import numpy as np

from nlk.validation import Array

MAX_PHASE_COUNT = 256
RANK_TOLERANCE = 1e-14  # on the Gram matrix, and so 1e-7 on velocities


def count_phases(delays: Array) -> int:
    """Return the greatest common divisor of `delays`, or its greatest factor within the limit."""
    divisor = int(np.gcd.reduce(delays))
    return max(count for count in range(1, MAX_PHASE_COUNT + 1) if divisor % count == 0)


def compress_phases(inputs: list[Array], phase_count: int) -> tuple[list[Array], Array]:
    """Return each input as `[coarse step, component]`, and the basis `[component, phase]`.

    The inputs are integrated waves, of a length that is a multiple of `phase_count`. The
    components are the first phase and the principal components of the increments after it.
    """
    rows = [values.reshape(-1, phase_count) for values in inputs]
    increments = [np.diff(values) for values in rows]
    strengths, vectors = np.linalg.eigh(sum(values.T @ values for values in increments))
    vectors = vectors[:, strengths > RANK_TOLERANCE * strengths.max(initial=0)]
    integrals = np.cumulative_sum(vectors.T, axis=1, include_initial=True)
    basis = np.vstack([np.ones(phase_count), integrals])
    return [np.hstack([a[:, :1], b @ vectors]) for a, b in zip(rows, increments)], basis
