"""Tracking the first band through a power spectrum, which is indexed `[omega, wavenumber]`."""

import numpy as np
import scipy

from nlk.validation import Array

MIN_POWER_SNR = 12.0  # noise exceeds it in one bin of 10⁹
LEAKAGE_RATIO = 1e-6  # of the greatest power; a lower peak may be a side lobe of the window
OFFSET_BIN_COUNT = 2  # the lowest rows and columns hold offsets and drift
PRE_EMPHASIS_FRACTION = 1 / 8  # of the rows, weighted by ω so that the longest waves do not win
MAIN_LOBE_BINS = 2  # the rows by which a peak may deviate, besides the ridge's rise in a column
MAX_SLOPE_RATIO = 1.3  # of the phase velocity at the strongest peak, on the group velocity
DESCENT_RATIO = 0.97  # of the ridge's highest row; a lower peak lies past the band edge
MIN_NOTCH_BINS = 3  # a gap this wide is a notch in the pulse's spectrum, and is crossed
NOTCH_FRACTION = 0.05  # of the wavenumber, added to that width
MASK_BINS = 1.5  # the half-width of the mask, besides the ridge's rise in a column
MAX_MASK_FRACTION = 0.7  # of the ridge's frequency, which keeps the mask away from ω = 0
MASK_POWER_RATIO = 0.03  # of the column's peak; a weaker bin may belong to an alias
MASK_POWER_SNR = 4
STRONG_POWER_RATIO = 0.02  # of the greatest; such waves must be sampled above the Nyquist rate
NYQUIST_RATIO = 0.97  # of the last row, from which a peak counts as aliased
END_FRACTION = 0.85  # of the ridge, past which its final slope is measured
PLATEAU_SLOPE_RATIO = 0.55  # of the phase velocity; a lower final slope means a band edge
MIN_WAVE_COUNT = 8  # in space and in time


def track_ridge(power: Array, noise_power: float) -> Array:
    """Return the ridge's row in each column, followed from its strongest peak; zero if absent."""
    peaks = power * (power == scipy.ndimage.maximum_filter1d(power, 3, axis=0))
    peaks[:OFFSET_BIN_COUNT] = 0
    peaks[:, :OFFSET_BIN_COUNT] = 0
    emphasis = np.minimum(np.arange(1, len(power) + 1), PRE_EMPHASIS_FRACTION * len(power))
    strength = np.where(peaks > 2 * MIN_POWER_SNR * noise_power, peaks * emphasis[:, None], 0)
    if not strength.any():
        raise ValueError(
            "no travelling wave stands out from the noise in this record; it may be pure noise, "
            "too short to hold two periods, or sampled too sparsely (aliased)"
        )
    threshold = np.maximum(MIN_POWER_SNR * noise_power, LEAKAGE_RATIO * strength.max() / emphasis)
    start_row, start_column = divmod(int(strength.argmax()), power.shape[1])
    ridge = np.zeros(power.shape[1], int)
    slope = (start_row + 1) / start_column
    tolerance = MAIN_LOBE_BINS + slope
    for direction, stop in ((-1, OFFSET_BIN_COUNT - 1), (1, power.shape[1])):
        last_row = start_row
        last_column = start_column
        for column in range(start_column, stop, direction):
            steepest_row = last_row + MAX_SLOPE_RATIO * slope * (column - last_column)
            low = max(int(min(last_row, steepest_row) - tolerance), 0)
            high = int(max(last_row, steepest_row) + tolerance) + 1
            row = low + int(peaks[low:high, column].argmax())
            if peaks[row, column] > threshold[row]:
                if direction > 0 and row < DESCENT_RATIO * ridge.max() - tolerance:
                    break
                ridge[column] = row
                last_row = row
                last_column = column
            elif abs(column - last_column) > MIN_NOTCH_BINS + NOTCH_FRACTION * last_column:
                break
    _check_aliasing(ridge, power)
    return ridge


def mask_ridge(ridge: Array, power: Array, noise_power: float) -> Array:
    """Return a mask of the ridge's main lobe, since aliases of the layers may lie beside it."""
    columns = np.flatnonzero(ridge)
    slope = np.median(ridge[columns] / columns)
    distance = np.abs(np.arange(len(power))[:, None] - ridge)
    is_near = (distance <= np.minimum(MASK_BINS + slope, MAX_MASK_FRACTION * ridge)) & (ridge > 0)
    peak_power = power[ridge, np.arange(len(ridge))]
    threshold = np.maximum(MASK_POWER_SNR * noise_power, MASK_POWER_RATIO * peak_power)
    is_strong = scipy.ndimage.uniform_filter1d(power, 3, axis=0) > threshold
    return is_near & ((distance <= 1) | is_strong)


def check_resolution(wavenumber_count: int, period_count: int) -> None:
    """Raise if a record resolves too few waves, in space or in time."""
    if min(wavenumber_count, period_count) < MIN_WAVE_COUNT:
        raise ValueError(
            f"the record is too short: it resolves {wavenumber_count} wavenumbers and spans "
            f"{period_count} periods of its fastest wave, and needs {MIN_WAVE_COUNT} of each; "
            "record for longer, over a longer stretch, or use a sharper pulse"
        )


def _check_aliasing(ridge: Array, power: Array) -> None:
    """Raise if the ridge is too short, or its strong waves reach a Nyquist limit."""
    columns = np.flatnonzero(ridge)
    check_resolution(len(columns), ridge.max())
    strength = power[ridge[columns], columns] * ridge[columns]
    strong = columns[strength > STRONG_POWER_RATIO * strength.max()]
    if ridge[strong].max() >= NYQUIST_RATIO * len(power) - 1:
        raise ValueError(
            "the record is aliased in time: its waves reach two samples a period; sample faster"
        )
    # A ridge that is flat at the last column ends at a band edge: one point to a cell is enough.
    last = strong[-1]
    before = strong[strong <= max(END_FRACTION * last, strong[0])][-1]
    rise = ridge[last] - ridge[before]
    is_rising = rise * last > PLATEAU_SLOPE_RATIO * ridge[last] * (last - before)
    if last >= power.shape[1] - 2 and is_rising:
        raise ValueError(
            "the record is aliased in space: its waves reach two points a wavelength; "
            "use closer points, or give a few of them, unevenly spaced, as gauges"
        )
