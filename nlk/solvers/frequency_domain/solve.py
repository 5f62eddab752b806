"""The response of a medium to one load, as a sum of its two waves at each frequency."""

import logging
from typing import NamedTuple

import numpy as np

from nlk.experiments.piecewise import PiecewiseLoad
from nlk.experiments.record import Fields
from nlk.experiments.sampled_experiment import SampledExperiment
from nlk.media.homogeneous_solutions import WaveMedium
from nlk.progress import split_into_chunks, track_progress
from nlk.solvers.frequency_domain.bromwich import BromwichLine
from nlk.solvers.frequency_domain.elements import Elements, Stencils
from nlk.solvers.frequency_domain.sources import InteriorSources
from nlk.solvers.frequency_domain.synthesis import Synthesis, TravellingWave
from nlk.solvers.frequency_domain.waves import Waves
from nlk.validation import Array

CHUNK_VALUE_COUNT = 2**19  # of a working array, which bounds the memory
MAX_CHUNK_VALUE_COUNT = 2**22
MIN_CHUNK_FREQUENCY_COUNT = 32
MAX_NODE_COUNT = 2**12  # beyond it the points are solved in halves
# Estimates of the working arrays at each frequency, in rows of one complex value.
VALUES_PER_NODE = 4
LAYERS_PER_VALUE = 4

logger = logging.getLogger("nlk")


class Excitation(NamedTuple):
    """One load on a Bromwich line.

    Attributes:
        spectra: `[term, ω]`: those of a force's signals, or of the left and right ends.
        profile: That of a force or an initial state; `None` for a load on the ends.
        is_state: Whether it is an initial state, whose rigid motion the caller must add.
    """

    line: BromwichLine
    spectra: Array
    profile: PiecewiseLoad | None = None
    is_state: bool = False


def add_response(
    medium: WaveMedium,
    experiment: SampledExperiment,
    excitation: Excitation,
    times: Array,
    x: Array,
    fields: Fields,
) -> None:
    """Add the response to `excitation` to `fields[name][time, point]`, for ascending `x`.

    Only the length and the ends' conditions are taken from `experiment`.
    """
    line = excitation.line
    elements = Elements(medium, experiment.length, abs(line.omega[-1]))
    stencils = elements.make_stencils(x)
    if len(stencils.nodes) > MAX_NODE_COUNT:
        for half in (slice(len(x) // 2), slice(len(x) // 2, None)):
            views = {name: field[:, half] for name, field in fields.items()}
            add_response(medium, experiment, excitation, times, x[half], views)
        return
    logger.info("frequency domain: %d frequencies to %.4g", len(line.omega), line.omega[-1].real)
    ends = elements.make_stencils(np.array([0, experiment.length]))
    sources = None
    if excitation.profile:
        sources = InteriorSources(excitation.profile, excitation.is_state, elements, x)
    all_stencils = [ends, stencils, sources.stencils] if sources else [ends, stencils]
    synthesis = Synthesis(stencils, medium.is_periodic, line, times, fields)
    row_count = sum(len(each.nodes) for each in all_stencils) * VALUES_PER_NODE
    row_count += len(medium.stack.thickness) // LAYERS_PER_VALUE + synthesis.row_count
    row_count += len(sources.groups) if sources else 0
    # Each chunk of frequencies passes over the whole output, so it is no smaller than that.
    output_count = min(len(times) * len(x) * len(fields), MAX_CHUNK_VALUE_COUNT)
    value_count = max(CHUNK_VALUE_COUNT, output_count, row_count * MIN_CHUNK_FREQUENCY_COUNT)
    chunks = split_into_chunks(len(line.omega), row_count, value_count)
    for chunk in track_progress(chunks, "frequencies"):
        waves = Waves(medium, line.omega[chunk], all_stencils)
        spectra = excitation.spectra[:, chunk]
        if sources is None:
            amplitudes = _solve_end_conditions(waves, experiment, ends, spectra, [])
            travelling = [
                TravellingWave(side, ends.groups[[side]], amplitudes[side][None], slice(0, len(x)))
                for side in (0, 1)
            ]
        else:
            travelling = _radiate_waves(waves, experiment, ends, sources, spectra, len(x))
        synthesis.add_waves(waves, travelling, chunk.start)


def _solve_end_conditions(
    waves: Waves,
    experiment: SampledExperiment,
    ends: Stencils,
    spectra: Array,
    incident: list[TravellingWave],
) -> Array:
    """Return the amplitudes `[direction, ω]` of the waves that leave the two ends.

    With the `incident` waves they make each end's condition equal to `spectra[end, ω]`.
    """
    velocity, stress = (
        waves.compute_shapes(field, ends)[:, ends.columns[:, 0]].swapaxes(1, 2)
        for field in ("velocity", "stress")
    )
    conditions = experiment.evaluate_conditions(velocity, stress).swapaxes(1, 2)

    def compute_arrival(direction: int, origin: Array) -> Array:
        """Return the far end's condition for a wave of unit amplitude in the group `origin`."""
        propagator = waves.compute_propagators(direction, origin, ends.groups[[1 - direction]])
        return conditions[direction, 1 - direction] * propagator[0]

    left, right = spectra - sum(
        np.outer([wave.direction, 1 - wave.direction], wave.amplitudes[0])
        * compute_arrival(wave.direction, wave.origins)
        for wave in incident
    )
    at_right, at_left = (compute_arrival(side, ends.groups[[side]]) for side in (0, 1))
    determinant = conditions[0, 0] * conditions[1, 1] - at_right * at_left
    numerators = [
        left * conditions[1, 1] - right * at_left,
        right * conditions[0, 0] - left * at_right,
    ]
    return np.array(numerators) / determinant


def _radiate_waves(
    waves: Waves,
    experiment: SampledExperiment,
    ends: Stencils,
    sources: InteriorSources,
    spectra: Array,
    point_count: int,
) -> list[TravellingWave]:
    """Return the waves of `sources` and their reflections, before, between and after them."""
    radiated = sources.radiate_waves(waves, spectra)
    before = slice(0, sources.inside.start)
    after = slice(sources.inside.stop, point_count)
    outgoing = [
        TravellingWave(0, sources.groups[-1:], radiated[0, -1:], after),
        TravellingWave(1, sources.groups[:1], radiated[1, -1:], before),
    ]
    reflected = _solve_end_conditions(waves, experiment, ends, np.zeros((2, 1)), outgoing)
    travelling = []
    for side, upstream in enumerate((slice(0, after.start), slice(before.stop, point_count))):
        origin = ends.groups[[side]]
        wave = outgoing[side]
        passing = reflected[side] * waves.compute_propagators(side, origin, wave.origins)
        indices, origins = sources.find_upstream_segments(side)
        travelling += [
            TravellingWave(side, origin, reflected[side][None], upstream),
            TravellingWave(side, origins, radiated[side, indices], sources.inside),
            wave._replace(amplitudes=wave.amplitudes + passing),
        ]
    return travelling
