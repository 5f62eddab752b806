"""A layered bar."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nlk.media import bloch
from nlk.media.layers import Layer
from nlk.media.scattering import compute_scattering
from nlk.media.stack import Stack
from nlk.validation import (
    Array,
    set_frozen_fields,
    validate_count,
    validate_finite,
    validate_positive,
    validate_vector,
    validate_wavenumbers,
)

MAX_BAND_COUNT = 10_000
LENGTH_TOLERANCE = 1e-6  # relative: a length typed to seven digits matches its stack
MAX_PRINTED_LAYER_COUNT = 4


@dataclass(frozen=True, repr=False)
class Bar:
    """A finite stack of layers or, from `Bar.periodic`, a repeated cell.

    The first layer starts at the left end of the domain. For a lossy bar, the wave speed, the
    impedance and the stop bands are those of its moduli without loss.

    Example:
        >>> import nlk
        >>> bar = nlk.Bar.periodic([nlk.Layer(5e-3, 279e9, 7800), nlk.Layer(5e-3, 7.61e9, 1180)])
        >>> round(bar.wave_speed), round(bar.band_edge / 6283.185)  # m/s, kHz
        (1817, 61)
    """

    layers: Sequence[Layer]
    is_periodic: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        layers = tuple(self.layers) if np.iterable(self.layers) else ()
        if not layers or not all(isinstance(layer, Layer) for layer in layers):
            raise ValueError(f"layers must be a list of one or more Layer, got {self.layers!r:.60}")
        set_frozen_fields(self, layers=layers)

    @classmethod
    def periodic(cls, layers: Sequence[Layer]) -> Self:
        """Return the bar that repeats `layers` without end."""
        return cls(layers, is_periodic=True)

    @cached_property
    def stack(self) -> Stack:
        """The layers as arrays; for a periodic bar, those of its primitive cell."""
        stack = Stack.from_layers(self.layers)
        return stack.find_primitive_cell() if self.is_periodic else stack.merge_equal_layers()

    @cached_property
    def length(self) -> float:
        """The total thickness of `layers`."""
        return sum(layer.thickness for layer in self.layers)

    @property
    def period(self) -> float:
        """The length P of the shortest cell that repeats."""
        self._require_periodicity(True, "a period")
        return float(self.stack.thickness.sum())

    @cached_property
    def density(self) -> float:
        """The mean density [mass/volume]."""
        return float(self.stack.density @ self.stack.thickness / self.stack.thickness.sum())

    @cached_property
    def wave_speed(self) -> float:
        """The long-wave (Backus) speed c₀ [length/time]."""
        compliance = (self.stack.thickness / self.stack.modulus).sum() / self.stack.thickness.sum()
        return float(1 / np.sqrt(self.density * compliance))

    @property
    def impedance(self) -> float:
        """The long-wave impedance, density times `wave_speed`."""
        return self.density * self.wave_speed

    @property
    def is_lossy(self) -> bool:
        """Whether any layer has a finite quality factor."""
        return self.stack.is_lossy

    @cached_property
    def stop_band(self) -> tuple[float, float]:
        """The edges of the first stop band [rad/time]; they coincide where no gap opens."""
        return tuple(self.find_stop_bands(1)[0].tolist())

    @property
    def band_edge(self) -> float:
        """The top of the first band, where k = π/P [rad/time]."""
        return self.stop_band[0]

    def find_stop_bands(self, count: int) -> Array:
        """Return the edges [rad/time] of the first `count` stop bands, as `[gap, 2]`.

        Gap n is where Re k = nπ/P. The edges of a closed gap coincide.
        """
        self._require_periodicity(True, "a stop band")
        return bloch.find_stop_bands(self.stack, validate_count("count", count, MAX_BAND_COUNT))

    def compute_frequencies(self, wavevectors: ArrayLike, band_count: int) -> Array:
        """Return ω [rad/time] of the lowest Bloch waves, as `[wavevector, band]`, ascending.

        Args:
            wavevectors: Real wavenumbers [rad/length], in any Brillouin zone.
            band_count: The number of bands.
        """
        self._require_periodicity(True, "bands")
        if self.is_lossy:
            raise ValueError(
                "compute_frequencies needs a lossless bar: with a quality_factor no wave has both "
                "a real wavenumber and a real frequency; use wavenumber(omega)"
            )
        phase = validate_wavenumbers(wavevectors) * self.period
        band_count = validate_count("band_count", band_count, MAX_BAND_COUNT)
        return bloch.compute_band_frequencies(self.stack, phase, band_count)

    def wavenumber(self, omega: ArrayLike) -> Array:
        """Return the complex wavenumber [rad/length] at `omega` [rad/time], with Im k ≥ 0.

        It is unfolded: its real part keeps rising from band to band. A finite stack's comes
        from its transmission, T = exp(ik·length).
        """
        omega = validate_finite("omega", omega)
        if self.is_periodic:
            phase = bloch.compute_phase(self.stack, np.abs(omega))
            phase = np.where(omega < 0, -phase.conj(), phase)
        else:
            scattering = compute_scattering(self.stack, omega, self.impedance, self.impedance)
            phase = -1j * scattering.log_transmission
            phase = phase.real + 1j * np.maximum(phase.imag, 0)
        return phase[()] / self.stack.thickness.sum()

    def group_velocity(self, omega: ArrayLike) -> Array:
        """Return dω/d(Re k) [length/time] at `omega` [rad/time]; zero in a lossless stop band."""
        omega = np.abs(validate_finite("omega", omega))
        if self.is_periodic and not self.is_lossy:
            return self.period / bloch.compute_phase_derivative(self.stack, omega)[()]
        step = bloch.DIFFERENCE_STEP / self.stack.travel_time.sum()
        return 2 * step / (self.wavenumber(omega + step) - self.wavenumber(omega - step)).real

    def compute_scattering(
        self, omega: ArrayLike, impedance: float | Sequence[float] | None = None
    ) -> tuple[Array, Array]:
        """Return `(transmission, reflection)` of a finite stack between two half-spaces.

        Both are complex ratios of particle velocity to that of a wave that arrives from the left,
        at the stack's right and left faces. For stress, multiply the transmission by the ratio
        of the right impedance to the left, and change the sign of the reflection.

        Args:
            omega: [rad/time]
            impedance: The density times the wave speed of the half-spaces: one value, or
                `(left, right)`. By default the stack's own long-wave impedance.
        """
        self._require_periodicity(False, "a transmission")
        values = validate_vector("impedance", self.impedance if impedance is None else impedance)
        if len(values) > 2:
            raise ValueError(f"impedance must be one value or (left, right), got {len(values)}")
        left, right = (validate_positive("impedance", value) for value in values[[0, -1]])
        scattering = compute_scattering(self.stack, validate_finite("omega", omega), left, right)
        return np.exp(scattering.log_transmission), scattering.left_reflection

    def transmission(self, omega: ArrayLike) -> Array:
        """Return the transmission of `compute_scattering`, at the default impedance."""
        return self.compute_scattering(omega)[0]

    def fill_domain(self, length: float) -> Stack:
        """Return the layers that fill a domain of this `length`."""
        if self.is_periodic:
            return self.stack.repeat_to_length(length).merge_equal_layers()
        if abs(length / self.length - 1) > LENGTH_TOLERANCE:
            raise ValueError(
                f"the stack is {self.length:.9g} long but the domain {length:.9g}; use "
                "domain=(0, bar.length), or Bar.periodic to repeat the layers"
            )
        return self.stack._replace(thickness=self.stack.thickness * (length / self.length))

    def _require_periodicity(self, is_periodic: bool, quantity: str) -> None:
        """Raise unless the bar is of the kind that has `quantity`."""
        if is_periodic and not self.is_periodic:
            raise ValueError(f"only a periodic bar has {quantity}; use Bar.periodic(layers)")
        if self.is_periodic and not is_periodic:
            raise ValueError(f"only a finite bar has {quantity}; use Bar(layers * cell_count)")

    def __repr__(self) -> str:
        count = len(self.layers)
        layers = list(self.layers) if count <= MAX_PRINTED_LAYER_COUNT else f"{count} layers"
        return f"Bar{'.periodic' if self.is_periodic else ''}({layers})"
