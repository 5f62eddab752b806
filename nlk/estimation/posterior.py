"""The curves that measured points allow: Bayesian linear regression with model averaging.

ω² is even in k, so it is a cosine series, Σ a_n·(2·sin(nkL/2)/(nL))², whose coefficients decay
geometrically if the curve is analytic. A narrow stop band bends the curve sharply at kL = π, which
terms with a branch point there, √(1 + r² + 2r·cos kL), represent. The length L, the rate of decay
and the noise level are unknown, so each combination of them is weighted by its marginal
likelihood. Internally k and ω are in units of their greatest measured values.
"""

import numpy as np

from nlk.media.dispersion import Dispersion
from nlk.validation import Array

LENGTHS = np.pi * np.array(
    [1, 0.985, 0.94, 0.85, 0.7, 0.5, 0.3]
)  # π if the points end at a band edge
DECAY_RATES = np.array([0.02, 0.1, 0.25, 0.45, 0.7])  # from a mass-spring chain to a narrow gap
PRIOR_AMPLITUDE = 2.0  # of a₁, which is about c₀², between 1 and 2.5 in these units
BRANCH_POINT_RADII = np.array([0.6, 0.8, 0.9, 0.97])  # r; the stop band narrows as it nears one
BRANCH_POINT_AMPLITUDE = 0.5  # of those terms' coefficients, times the decay rate
MAX_TERM_COUNT = 24
EXTRA_TERM_COUNT = 10  # beyond the point count, so that the curve can vary between the points
MIN_RELATIVE_SIGMA = 1e-6  # tables hold about six digits
NOISE_LEVELS = np.geomspace(MIN_RELATIVE_SIGMA, 0.1, 36)  # tried where `sigma` is not given
NOISE_FLOOR_RATIOS = (0.05, 3.0)  # σ ∝ hypot(ω, ratio): nearly relative, and nearly uniform noise
INFLATION_FACTORS = np.geomspace(1, 1e4, 28)  # by which a given `sigma` may be too small
INFLATION_PROBABILITY = 0.1  # the prior probability that it is
SAMPLE_COUNT = 400  # resolves a 95% quantile to about 5%
MAX_SPARSE_POINT_COUNT = 40
GAP_FRACTIONS = (0.25, 0.5, 0.75)  # where predictions are inserted between sparse points
PREDICTION_SIGMA_RATIO = 3  # they repeat the data, so together they get a third of its weight
SPREAD_RATIO = 0.15  # of the posterior's own, within which a fit need not follow its mean
OUTLIER_THRESHOLD = 4.5  # in median absolute residuals, which is three standard deviations
MIN_OUTLIER_SIGMA_COUNT = 3  # where the stated `sigma` exceeds the scatter
REWEIGHTING_ITERATION_COUNT = 2
MAX_AUTOCORRELATION = 0.9  # caps the inflation of the variance at 19


class DispersionPosterior:
    """The posterior distribution of ω(k), given points on the acoustic branch.

    Args:
        points: With k and ω positive, by increasing k.

    Attributes:
        sigma: The estimated standard uncertainty of each ω, `[point]`.
    """

    def __init__(self, points: Dispersion) -> None:
        self._points = points
        self._max_wavenumber = points.wavenumber.max()
        self._max_omega = points.omega.max()
        k = points.wavenumber / self._max_wavenumber
        omega = points.omega / self._max_omega
        self._orders = np.arange(1, min(len(k) + EXTRA_TERM_COUNT, MAX_TERM_COUNT) + 1)
        cosine_prior = PRIOR_AMPLITUDE * DECAY_RATES[:, None] ** (self._orders - 1) / self._orders
        branch_point_prior = BRANCH_POINT_AMPLITUDE * np.outer(DECAY_RATES, BRANCH_POINT_RADII > 0)
        self._prior = np.hstack([branch_point_prior, cosine_prior])

        if points.sigma is None:
            shapes = np.array([np.hypot(omega, r) / np.hypot(1, r) for r in NOISE_FLOOR_RATIOS])
            levels = NOISE_LEVELS
            log_prior = np.zeros(len(levels))
        else:
            shapes = np.maximum(points.sigma / self._max_omega, MIN_RELATIVE_SIGMA * omega)[None]
            levels = INFLATION_FACTORS
            log_prior = np.log(np.where(levels > 1, INFLATION_PROBABILITY / len(levels), 1))
        # The branch is concave, so k bounds ω from below where noise has made it small.
        square_sigma = (omega + np.maximum(omega, k)) * shapes
        log_evidence = self._solve_regressions(k, omega**2, square_sigma, levels) + log_prior
        self._probabilities = np.exp(log_evidence - log_evidence.max())
        self._probabilities /= self._probabilities.sum()
        log_sigma = np.log(levels[:, None] * shapes[:, None])
        self.sigma = self._max_omega * np.exp(
            np.tensordot(self._probabilities.sum((1, 2)), log_sigma, 2)
        )

    def _solve_regressions(self, k: Array, square: Array, sigma: Array, levels: Array) -> Array:
        """Store each model's posterior in its singular basis, and return its log evidence.

        Args:
            k: `[point]`
            square: ω², `[point]`.
            sigma: The uncertainty of ω² at a noise level of one, `[shape, point]`.
            levels: `[level]`

        Returns:
            The log marginal likelihood, `[shape, length, rate, level]`.
        """
        term_count = self._prior.shape[1]
        triangles = np.zeros((len(sigma), len(LENGTHS), term_count + 1, term_count + 1))
        for index, length in enumerate(LENGTHS):
            system = (
                np.column_stack([self._evaluate_terms(k, length)[0], square]) / sigma[..., None]
            )
            triangles[:, index, : len(k)] = np.linalg.qr(system, mode="r")
        row_count = min(len(k), term_count)
        design = triangles[:, :, None, :row_count, :-1] * self._prior[:, None]
        left, singular_values, self._right = np.linalg.svd(design)
        projections = np.vecmat(triangles[:, :, None, :row_count, -1], left)
        padding = [(0, 0)] * 3 + [(0, term_count - row_count)]
        singular_values = np.pad(singular_values, padding)[..., None, :]
        projections = np.pad(projections, padding)[..., None, :]

        variance = singular_values**2 + levels[:, None] ** 2
        self._means = singular_values * projections / variance
        self._deviations = levels[:, None] / np.sqrt(variance)
        misfit = (projections**2 / variance).sum(-1) + (triangles[..., -1:, -1:] / levels) ** 2
        log_normalisation = np.log(sigma).sum(1)[:, None, None, None] + len(k) * np.log(levels)
        return np.log(self._deviations).sum(-1) - misfit / 2 - log_normalisation

    def _evaluate_terms(self, k: Array, length: float) -> Array:
        """Return the terms of the series for ω², and their slopes, as `[2, wavenumber, term]`."""
        lengths = length * self._orders
        angle = np.outer(k, lengths)
        r = BRANCH_POINT_RADII
        chain = np.sin(angle[:, :1] / 2) ** 2
        root = np.sqrt((1 + r) ** 2 - 4 * r * chain)
        values = [4 * r * chain / (1 + r + root), (2 * np.sin(angle / 2) / lengths) ** 2]
        slopes = [r * length * np.sin(angle[:, :1]) / root, 2 * np.sin(angle) / lengths]
        return np.array([np.hstack(values), np.hstack(slopes)])

    def compute_mean(self, wavenumber: Array) -> Array:
        """Return the posterior mean of ω at the vector `wavenumber`."""
        means = np.vecmat(self._probabilities, self._means)
        coefficients = (np.vecmat(means, self._right) * self._prior).sum((0, 2))
        k = wavenumber / self._max_wavenumber
        square = sum(self._evaluate_terms(k, L)[0] @ a for L, a in zip(LENGTHS, coefficients))
        return self._max_omega * np.sqrt(np.abs(square))

    def draw_samples(self, wavenumber: Array) -> tuple[Array, Array]:
        """Return ω and dω/dk of seeded draws at `wavenumber` > 0, each `[sample, wavenumber]`."""
        quantiles = (np.arange(SAMPLE_COUNT) + 0.5) / SAMPLE_COUNT  # systematic resampling
        indices = np.searchsorted(np.cumsum(self._probabilities), quantiles)
        models = np.unravel_index(indices, self._probabilities.shape)
        _, length_indices, rate_indices, _ = models
        noise = np.random.default_rng(0).normal(size=(SAMPLE_COUNT, self._prior.shape[1]))
        coordinates = self._means[models] + self._deviations[models] * noise
        coefficients = np.vecmat(coordinates, self._right[models[:3]]) * self._prior[rate_indices]

        k = wavenumber / self._max_wavenumber
        square, slope = curves = np.empty((2, SAMPLE_COUNT, len(k)))
        for index in np.unique(length_indices):
            rows = length_indices == index
            curves[:, rows] = coefficients[rows] @ self._evaluate_terms(k, LENGTHS[index]).mT
        omega = np.sqrt(np.abs(square))
        return self._max_omega * omega, self._max_omega / self._max_wavenumber * slope / (2 * omega)

    def fill_gaps(self) -> Dispersion:
        """Return the points with their `sigma` and, if they are few, predictions between them.

        A fit to a few points alone could oscillate between them at no cost.
        """
        k = self._points.wavenumber
        omega = self._points.omega
        if len(k) > MAX_SPARSE_POINT_COUNT:
            return Dispersion(k, omega, self.sigma)
        new_k = (k[:, None] - np.outer(np.diff(k, prepend=0), GAP_FRACTIONS)).ravel()
        spread = self.draw_samples(new_k)[0].std(0)
        sigma = np.hypot(
            SPREAD_RATIO * spread, PREDICTION_SIGMA_RATIO * np.interp(new_k, k, self.sigma)
        )
        columns = np.hstack([[k, omega, self.sigma], [new_k, self.compute_mean(new_k), sigma]])
        return Dispersion(*columns[:, np.argsort(columns[0])])


def reweight_points(points: Dispersion) -> Dispersion:
    """Return points from a record with `sigma` enlarged for outliers and for correlated errors.

    Outliers are found by iteratively reweighted least squares. Neighbours whose residuals have the
    lag-one autocorrelation r count as fewer, by the factor (1 − r)/(1 + r).
    """
    k = points.wavenumber
    omega = points.omega
    sigma = points.sigma
    assert sigma is not None, "points from a record have error bars"
    for _ in range(REWEIGHTING_ITERATION_COUNT):
        residuals = (
            omega - DispersionPosterior(Dispersion(k, omega, sigma)).compute_mean(k)
        ) / sigma
        threshold = max(MIN_OUTLIER_SIGMA_COUNT, OUTLIER_THRESHOLD * np.median(np.abs(residuals)))
        factor = np.maximum(1, (residuals / threshold) ** 2)
        sigma = sigma * factor
        residuals /= factor
        if factor.max() == 1:
            break
    correlation = residuals[1:] @ residuals[:-1] / (residuals @ residuals)
    correlation = np.clip(correlation, 0, MAX_AUTOCORRELATION)
    variance = np.mean(residuals**2) * (1 + correlation) / (1 - correlation)
    return Dispersion(k, omega, sigma * np.sqrt(max(variance, 1)))
