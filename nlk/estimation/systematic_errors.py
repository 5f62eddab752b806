"""The errors of a measured dispersion relation that the error bars of its points omit."""

from typing import NamedTuple


class SystematicErrors(NamedTuple):
    """What a record leaves uncertain, however little noise it has.

    Attributes:
        baseline: The distance [length] by which an error in a reading's position is divided to
            give the relative error in speed.
        disagreement: The relative change in speed when one gauge or record is left out.
        echo_error: The relative error in speed that a reflection merged with the pulse can cause.
        is_noisy: Whether the noise is strong enough to limit the accuracy.
    """

    baseline: float
    disagreement: float = 0.0
    echo_error: float = 0.0
    is_noisy: bool = True
