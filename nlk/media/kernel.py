"""A nonlocal kernel on its grid."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nlk.atomic_file import FilePath
from nlk.media import kernel_file
from nlk.media.acoustic_branch import AcousticBranch
from nlk.media.bernstein import count_bonds, to_weights
from nlk.media.json_file import load_document, save_document
from nlk.media.lattice_symbol import evaluate_symbol, find_turning_points
from nlk.media.report import Report, format_rows
from nlk.validation import (
    Array,
    set_frozen_fields,
    validate_count,
    validate_finite,
    validate_positive,
    validate_vector,
    validate_wavenumbers,
)

LONG_WAVE_PHASE = 1e-6  # below this k·horizon, k is proportional to ω to rounding error
MAX_OMEGA_RATIO = 1e12  # to the cut-off frequency; only a mistake in the units exceeds it
LOSSLESS_DECAY_RATIO = 1e-9  # without damping, a smaller Im k / Re k is rounding error
MIN_STIFFNESS_RATIO = 1e-14  # of the greatest ω²; a smaller minimum is zero to rounding error
DAMPING_TOLERANCE = 1e-12  # of the greatest damping rate; a smaller negative one is rounding error


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Kernel:
    """The lattice ρ·üᵢ = Σ w_q·Δ_q u + Σ d_q·Δ_q u̇ + fᵢ, with Δ_q u = u_{i+q} − 2uᵢ + u_{i−q}.

    The grid is part of the kernel: to change it, use `learn(kernel, spacing=...)`.

    Args:
        spacing: The distance h between nodes [length].
        weights: `weights[q-1]` is w_q = K(qh)·h [force/length⁴].
        density: ρ [mass/volume].
        damping: `damping[q-1]` is d_q [force·time/length⁴]; zero by default.
        report: The valid band and the error, if the kernel was learned.

    Example:
        >>> import nlk
        >>> chain = nlk.Kernel(spacing=0.5, weights=[16], density=1)
        >>> chain.wave_speed, chain.highest_frequency, chain.stable_time_step
        (2.0, 8.0, 0.25)
    """

    spacing: float
    weights: Array
    density: float
    damping: Array
    report: Report | None

    def __init__(
        self,
        spacing: float,
        weights: ArrayLike,
        density: float,
        damping: ArrayLike | None = None,
        report: Report | None = None,
    ) -> None:
        weights = validate_vector("weights", weights)
        damping = validate_vector("damping", np.zeros(len(weights)) if damping is None else damping)
        if len(damping) != len(weights):
            raise ValueError(
                f"damping has {len(damping)} values for {len(weights)} weights; give one per bond"
            )
        set_frozen_fields(
            self,
            spacing=validate_positive("spacing", spacing),
            weights=weights,
            density=validate_positive("density", density),
            damping=damping,
            report=report,
        )
        count_bonds(self.horizon, self.spacing)  # enforces the limit on their number

    @classmethod
    def bernstein(
        cls, coefficients: ArrayLike, horizon: float, spacing: float, density: float
    ) -> Self:
        """Return the paper's kernel, K(r) = δ⁻³ Σ Cₘ·B_{m,M}(r/δ); the bond at δ counts in full."""
        coefficients = validate_vector("coefficients", coefficients)
        weights = to_weights(len(coefficients) - 1, horizon, spacing) @ coefficients
        return cls(spacing, weights, density)

    @property
    def bonds(self) -> int:
        """The number of bonds to each side of a node."""
        return len(self.weights)

    @property
    def horizon(self) -> float:
        """The length of the longest bond."""
        return self.bonds * self.spacing

    @property
    def bond_lengths(self) -> Array:
        """The length qh of each bond."""
        return self.spacing * np.arange(1, self.bonds + 1)

    @property
    def values(self) -> Array:
        """The micromodulus K at each of `bond_lengths` [force/length⁵]."""
        return self.weights / self.spacing

    def moment(self, order: int) -> float:
        """Return Σ w_q·(qh)^order. The second moment is ρc₀²."""
        return float(self.weights @ self.bond_lengths**order)

    @cached_property
    def wave_speed(self) -> float:
        """The long-wave speed c₀ [length/time]."""
        if self.moment(2) <= 0:
            self.require_stable()
        return (self.moment(2) / self.density) ** 0.5

    @property
    def impedance(self) -> float:
        """The long-wave impedance, density times `wave_speed`."""
        return self.density * self.wave_speed

    def omega_squared(self, wavenumber: ArrayLike) -> Array:
        """Return ω² [rad²/time²] without damping, at a real `wavenumber` [rad/length]."""
        angle = validate_finite("wavenumber", wavenumber) * self.spacing
        return evaluate_symbol(self.weights, angle) / self.density

    def damping_rate(self, wavenumber: ArrayLike) -> Array:
        """Return γ [1/time] in ä + γȧ + ω²a = 0, the equation of the mode with this wavenumber."""
        angle = validate_finite("wavenumber", wavenumber) * self.spacing
        return evaluate_symbol(self.damping, angle) / self.density if self.is_damped else 0 * angle

    def compute_frequencies(self, wavevectors: ArrayLike, band_count: int | None = None) -> Array:
        """Return ω [rad/time] without damping, as `[wavevector, band]`; there is one band."""
        if band_count is not None:
            validate_count("band_count", band_count, maximum=1)
        self.require_stable()
        return np.sqrt(self.omega_squared(validate_wavenumbers(wavevectors)).clip(0))[:, None]

    @cached_property
    def _turning_points(self) -> Array:
        """The wavenumbers of the maxima and minima of ω², ascending."""
        return find_turning_points(self.weights) / self.spacing

    @cached_property
    def branch_top(self) -> tuple[float, float]:
        """The wavenumber and the cut-off frequency at the first maximum of ω(k)."""
        if self.moment(2) <= 0:
            self.require_stable()
        wavenumber = float(self._turning_points[0])
        return wavenumber, float(np.sqrt(self.omega_squared(wavenumber)))

    @cached_property
    def highest_frequency(self) -> float:
        """The greatest ω [rad/time] of any wave on the lattice."""
        return float(np.sqrt(self.omega_squared(self._turning_points).max(initial=0)))

    @property
    def stable_time_step(self) -> float:
        """The greatest step [time] at which central differences are stable."""
        self.require_stable()
        return 2 / self.highest_frequency

    @property
    def is_damped(self) -> bool:
        """Whether any bond has a damper."""
        return bool(self.damping.any())

    @property
    def is_stable(self) -> bool:
        """Whether ω² > 0, and damping adds no energy, over all of 0 < k ≤ π/h."""
        return not self._instability

    @cached_property
    def _instability(self) -> str:
        """The cause of instability in words; empty for a stable kernel."""
        if self.moment(2) <= 0:
            return f"its second moment is {self.moment(2):.4g}, so long waves grow"
        squares = self.omega_squared(self._turning_points)
        if squares.min() <= MIN_STIFFNESS_RATIO * squares.max():
            return f"ω² is {squares.min():.4g} at k = {self._turning_points[squares.argmin()]:.4g}"
        if self.is_damped:
            wavenumbers = find_turning_points(self.damping) / self.spacing
            rates = self.damping_rate(wavenumbers)
            if rates.min() < -DAMPING_TOLERANCE * np.abs(rates).max():
                return f"its damping adds energy at k = {wavenumbers[rates.argmin()]:.4g}"
        return ""

    def require_stable(self) -> None:
        """Raise a `ValueError` that gives the cause, unless the kernel is stable."""
        if self._instability:
            raise ValueError(
                f"the kernel is unstable: {self._instability}; "
                "change its weights, or use learn(), whose kernels are stable"
            )

    @cached_property
    def _acoustic_branch(self) -> AcousticBranch:
        """The branch that rises from k = 0, in units of its cut-off frequency."""
        cutoff = self.branch_top[1]
        weights = self.weights / (self.density * cutoff**2)
        return AcousticBranch(weights, self.damping / (self.density * cutoff))

    @property
    def _long_wave_omega(self) -> float:
        """The frequency below which k is proportional to ω."""
        return LONG_WAVE_PHASE * self.wave_speed / self.horizon

    def wavenumber(self, omega: ArrayLike) -> Array:
        """Return the complex wavenumber [rad/length] at `omega` [rad/time], with Im k ≥ 0.

        It lies on the branch that rises from k = 0. Above the cut-off, waves are evanescent.
        """
        omega = validate_finite("omega", omega)
        magnitude = np.abs(omega).ravel()
        cutoff = self.branch_top[1]
        if magnitude.max(initial=0) > MAX_OMEGA_RATIO * cutoff:
            raise ValueError(
                f"omega is {magnitude.max():g}, but the kernel's cut-off frequency is {cutoff:g}; "
                "check the units"
            )
        k = self.continue_wavenumber(np.maximum(magnitude, self._long_wave_omega) + 0j)
        k = (k.real + 1j * np.abs(k.imag)) * np.minimum(magnitude / self._long_wave_omega, 1)
        if not self.is_damped:
            k.imag[(magnitude <= cutoff) | (k.imag < LOSSLESS_DECAY_RATIO * k.real)] = 0
        return np.where(omega.ravel() < 0, -k.conj(), k).reshape(omega.shape)[()]

    def continue_wavenumber(self, omega: Array) -> Array:
        """Return `wavenumber` on a line of complex `omega`, with Re ω ≥ 0 and one Im ω ≥ 0."""
        if not omega.size:
            return omega
        return self._acoustic_branch.compute_angle(omega / self.branch_top[1]) / self.spacing

    def group_velocity(self, omega: ArrayLike) -> Array:
        """Return dω/d(Re k) [length/time] at `omega` [rad/time]; zero for an evanescent wave."""
        omega = validate_finite("omega", omega)
        magnitude = np.maximum(np.abs(omega).ravel(), self._long_wave_omega)
        angle = self.wavenumber(magnitude) * self.spacing
        propagates = (angle.imag == 0) | self.is_damped
        velocity = np.zeros(magnitude.shape)
        if propagates.any():
            cutoff = self.branch_top[1]
            slope = self._acoustic_branch.compute_angle_derivative(
                angle[propagates], magnitude[propagates] / cutoff
            ).real
            velocity[propagates] = self.spacing * cutoff / np.where(slope == 0, np.inf, slope)
        return velocity.reshape(omega.shape)[()]

    def save(self, path: FilePath) -> None:
        """Write the kernel as versioned JSON. If that fails, an existing file stays intact."""
        document = kernel_file.KernelDocument(
            spacing=self.spacing,
            density=self.density,
            bonds=self.bonds,
            horizon=self.horizon,
            stable_time_step=self.stable_time_step if self.is_stable else None,
            weights=self.weights.tolist(),
            damping=self.damping.tolist(),
            report=self.report,
        )
        save_document(path, kernel_file.FORMAT_NAME, kernel_file.VERSION, document)

    @classmethod
    def load(cls, path: FilePath) -> Kernel:
        """Read a kernel that `save` wrote, in this or any earlier release."""

        def build_kernel(saved: kernel_file.KernelDocument) -> Kernel:
            return cls(saved.spacing, saved.weights, saved.density, saved.damping, saved.report)

        return load_document(path, kernel_file.FORMAT_NAME, kernel_file.SCHEMAS, build_kernel)

    @property
    def _comparison_key(self) -> tuple:
        """The values by which kernels are compared and hashed."""
        return self.spacing, tuple(self.weights), self.density, tuple(self.damping), self.report

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and self._comparison_key == other._comparison_key

    def __hash__(self) -> int:
        return hash(self._comparison_key)

    def __repr__(self) -> str:
        step = f"{self.stable_time_step:.4g}" if self.is_stable else f"none: {self._instability}"
        rows = {
            "spacing": f"{self.spacing:.4g}",
            "horizon": f"{self.horizon:.4g}",
            "bonds": f"{self.bonds}{', damped' if self.is_damped else ''}",
            "density": f"{self.density:.6g}",
            "stable time step": step,
        }
        return "Kernel\n" + format_rows(rows | (self.report.get_rows() if self.report else {}))
