"""One layer of a bar."""

import math
from dataclasses import dataclass

from nlk.validation import set_frozen_fields, validate_positive

MIN_QUALITY_FACTOR = 1.0  # below it a wave decays within a fraction of its wavelength


@dataclass(frozen=True)
class Layer:
    """One uniform layer, in any consistent units.

    Loss follows Kjartansson's causal constant-Q model: with g = arctan(1/Q)/π, the complex
    modulus is `modulus`·(−iω/`reference_omega`)^(2g).

    Args:
        thickness: [length]
        modulus: [force/area]: Young's for a thin rod, that of uniaxial strain for a plate.
            With loss, its magnitude at `reference_omega`.
        density: [mass/volume]
        quality_factor: Q, the reciprocal of the loss factor tan δ; infinite for no loss.
        reference_omega: [rad/time] The frequency at which `modulus` holds; required with loss.

    Example:
        >>> import nlk
        >>> nlk.Layer(thickness=5e-3, modulus=200e9, density=8000).wave_speed
        5000.0
    """

    thickness: float
    modulus: float
    density: float
    quality_factor: float = math.inf
    reference_omega: float | None = None

    def __post_init__(self) -> None:
        set_frozen_fields(
            self,
            thickness=validate_positive("thickness", self.thickness),
            modulus=validate_positive("modulus", self.modulus),
            density=validate_positive("density", self.density),
        )
        if self.reference_omega is not None:
            reference_omega = validate_positive("reference_omega", self.reference_omega)
            set_frozen_fields(self, reference_omega=reference_omega)
        if self.quality_factor == math.inf:
            return
        quality_factor = validate_positive("quality_factor", self.quality_factor)
        if quality_factor < MIN_QUALITY_FACTOR:
            raise ValueError(
                f"quality_factor must be at least {MIN_QUALITY_FACTOR:g}, got {quality_factor:g}; "
                f"if that is a loss factor, pass its reciprocal, {1 / quality_factor:g}"
            )
        if self.reference_omega is None:
            raise ValueError(
                f"quality_factor={quality_factor:g} needs reference_omega, the angular frequency "
                "at which the modulus was measured"
            )
        set_frozen_fields(self, quality_factor=quality_factor)

    @property
    def wave_speed(self) -> float:
        """√(modulus/density) [length/time]."""
        return (self.modulus / self.density) ** 0.5

    def __repr__(self) -> str:
        text = f"thickness={self.thickness}, modulus={self.modulus}, density={self.density}"
        if self.reference_omega is not None:
            text += f", quality_factor={self.quality_factor}"
            text += f", reference_omega={self.reference_omega}"
        return f"Layer({text})"
