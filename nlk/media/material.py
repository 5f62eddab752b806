"""An isotropic elastic solid."""

import math
from dataclasses import dataclass
from typing import Literal, Self

from nlk.media.layers import Layer
from nlk.validation import set_frozen_fields, validate_finite, validate_positive

type WaveType = Literal["plate", "rod", "shear"]


@dataclass(frozen=True)
class Material:
    """An isotropic solid, in any consistent units.

    Args:
        young_modulus: E [force/area].
        poisson_ratio: ν, between −1 and 0.5.
        density: ρ [mass/volume].

    Example:
        >>> import nlk
        >>> steel = nlk.Material(young_modulus=210e9, poisson_ratio=0.3, density=7800)
        >>> [round(steel.make_layer(1e-3, wave).wave_speed) for wave in ("plate", "rod", "shear")]
        [6020, 5189, 3218]
    """

    young_modulus: float
    poisson_ratio: float
    density: float

    def __post_init__(self) -> None:
        poisson_ratio = validate_finite("poisson_ratio", self.poisson_ratio)
        if poisson_ratio.ndim or not -1 < poisson_ratio < 0.5:
            raise ValueError(
                f"poisson_ratio must satisfy -1 < poisson_ratio < 0.5, got {self.poisson_ratio}; "
                "for a nearly incompressible solid use Material.from_wave_speeds"
            )
        set_frozen_fields(
            self,
            young_modulus=validate_positive("young_modulus", self.young_modulus),
            poisson_ratio=float(poisson_ratio),
            density=validate_positive("density", self.density),
        )

    @classmethod
    def from_wave_speeds(cls, longitudinal: float, shear: float, density: float) -> Self:
        """Return the solid with these bulk wave speeds [length/time] and this density."""
        longitudinal = validate_positive("longitudinal", longitudinal)
        shear = validate_positive("shear", shear)
        max_shear = math.sqrt(3 / 4) * longitudinal  # where the bulk modulus vanishes
        if shear >= max_shear:
            raise ValueError(
                f"shear must be below {max_shear:g}, √3/2 of longitudinal={longitudinal:g}, got "
                f"{shear:g}; no solid has these speeds, so check their order and units"
            )
        poisson_ratio = (longitudinal**2 / 2 - shear**2) / (longitudinal**2 - shear**2)
        shear_modulus = validate_positive("density", density) * shear**2
        return cls(2 * shear_modulus * (1 + poisson_ratio), poisson_ratio, density)

    @property
    def shear_modulus(self) -> float:
        """G [force/area]."""
        return self.young_modulus / (2 * (1 + self.poisson_ratio))

    @property
    def longitudinal_modulus(self) -> float:
        """λ + 2G, the modulus of uniaxial strain [force/area]."""
        return 2 * self.shear_modulus * (1 - self.poisson_ratio) / (1 - 2 * self.poisson_ratio)

    def make_layer(
        self,
        thickness: float,
        wave: WaveType,
        quality_factor: float = math.inf,
        reference_omega: float | None = None,
    ) -> Layer:
        """Return a layer of this solid, with the modulus that governs `wave`.

        Args:
            thickness: [length]
            wave: `"plate"` for uniaxial strain, in layers much wider than a wavelength; `"rod"`
                for uniaxial stress, in a bar much thinner than a wavelength; or `"shear"`.
            quality_factor: As for `Layer`.
            reference_omega: As for `Layer`.
        """
        moduli = {
            "plate": self.longitudinal_modulus,
            "rod": self.young_modulus,
            "shear": self.shear_modulus,
        }
        if wave not in list(moduli):
            raise ValueError(f"wave must be 'plate', 'rod' or 'shear', got {wave!r:.60}")
        return Layer(thickness, moduli[wave], self.density, quality_factor, reference_omega)
