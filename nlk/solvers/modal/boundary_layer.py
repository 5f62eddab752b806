"""A recorded boundary layer, and the nodes outside the domain that carry it on to a mirror."""

import numpy as np
import scipy

from nlk.validation import Array

OVERHANG_NODE_COUNT = 32  # between a recorded end and its mirror
PREDICTOR_NODE_COUNT = 24  # nodes of the domain from which those are predicted
# The prior of the prediction: the power that a field is expected to have below each kh/π.
PRIOR_SPECTRUM = [(0.05, 1), (0.2, 1e-2), (0.45, 1e-4), (0.75, 1e-6), (1, 1e-12)]


class BoundaryLayer:
    """Nodes whose displacement is prescribed.

    Args:
        inward_nodes: All nodes of the lattice, from the layer's mirror inwards.
        held_count: How many of them are prescribed.
        outside_count: How many of those lie outside the domain.
        displacement: The spline in time of the prescribed nodes.
    """

    def __init__(
        self,
        inward_nodes: Array,
        held_count: int,
        outside_count: int,
        displacement: scipy.interpolate.PPoly,
    ) -> None:
        self.nodes = inward_nodes[:held_count]
        self.displacement = displacement
        self._outside = inward_nodes[:outside_count]
        self._predictors = inward_nodes[outside_count : outside_count + PREDICTOR_NODE_COUNT]
        # Wiener prediction of a field that is even about the mirror and has mostly long waves.
        i = np.arange(outside_count + len(self._predictors))
        lags = np.array([i - i[:, None], i + i[:, None]])
        covariance = np.sum(
            [power * np.sinc(band * lags) for band, power in PRIOR_SPECTRUM], (0, 1)
        )
        outside = np.s_[:outside_count]
        inside = np.s_[outside_count:]
        self._prediction = np.linalg.solve(covariance[inside, inside], covariance[inside, outside])
        posterior = covariance[outside, outside] - covariance[outside, inside] @ self._prediction
        self._correction_shape = posterior.sum(1)  # smooth, and zero inside the domain

    def extrapolate_outwards(self, values: Array) -> None:
        """Continue `values[..., node]` outside the domain, so that they interpolate well inside."""
        values[..., self._outside] = values[..., self._predictors] @ self._prediction

    def impose_accelerations(self, accelerations: Array, recorded: Array) -> None:
        """Give the layer its `recorded` accelerations, and keep their sum: the stress beyond it.

        Both arrays are `[time, node]`.
        """
        masses = np.append(0.5, np.ones(len(self.nodes) - 1))  # the mirror halves its node
        total = accelerations[:, self.nodes] @ masses
        accelerations[:, self.nodes] = recorded
        self.extrapolate_outwards(accelerations)
        excess = accelerations[:, self.nodes] @ masses - total
        shape = self._correction_shape / (self._correction_shape @ masses[: len(self._outside)])
        accelerations[:, self._outside] -= np.outer(excess, shape)
