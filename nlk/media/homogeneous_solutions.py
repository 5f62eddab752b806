"""The two homogeneous solutions of a one-dimensional medium, at complex frequency.

This is all that the frequency-domain solver knows of a medium. Index 0 is the solution that
decays to the right, and index 1 the one that decays to the left.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from nlk.fourier import compute_erfc_taper
from nlk.media.kernel import Kernel
from nlk.media.stack import Stack
from nlk.media.transfer_matrices import compute_block_matrices, cross_layers
from nlk.validation import Array

DIRECTIONS = np.array([1, -1])
NORMALISATION_INTERVAL = 8  # layers; a state grows by at most their contrast in each
BLEND_WIDTH_RATIO = 0.025  # of the band's top, over which TwoScale changes wavenumbers
BLEND_REACH = 4  # in those widths; beyond it the kernel's weight is under 1e-12


class Solutions(NamedTuple):
    """Each field is its value here times exp(`log_amplitude`), both `[direction, x, ω]`.

    Attributes:
        phase: In a periodic medium, kP `[ω]`: a wave gains the factor exp(i·phase) in each cell.
    """

    phase: Array
    log_amplitude: Array
    velocity: Array
    stress: Array
    strain: Array


class WaveMedium(Protocol):
    """A cell that repeats, or a finite stack, in whose layers waves are smooth."""

    @property
    def is_periodic(self) -> bool:
        """Whether the layers are one cell of many."""

    @property
    def stack(self) -> Stack:
        """The layers, with speeds that bound the wavenumber in each."""

    def compute_solutions(self, omega: Array, x: Array) -> Solutions:
        """Return the solutions at x in `stack`, for `omega` along a line above the real axis."""


@dataclass(frozen=True, eq=False)
class LayeredMedium:
    """The exact waves of a bar, by transfer matrices."""

    stack: Stack
    is_periodic: bool

    @cached_property
    def _impedance(self) -> float:
        """The long-wave impedance Z₀, which scales stresses."""
        stack = self.stack
        return np.sqrt(stack.thickness @ stack.density / (stack.thickness / stack.modulus).sum())

    def compute_solutions(self, omega: Array, x: Array) -> Solutions:
        """Return Bloch waves or, in a finite stack, the waves that leave by either end."""
        layers = self.stack.find_layers(x)
        starts, matrices, log_scale = compute_block_matrices(
            self.stack, omega, self._impedance, layers
        )
        phase = np.zeros(len(omega), complex)
        final_states = np.multiply.outer([[1, 1], [-1, -1]], phase + 1)
        if self.is_periodic:
            phase, final_states = _solve_bloch_problem(matrices, log_scale)
        # Both waves are marched at once, each from the end by which it leaves.
        mirrored = matrices[::-1, ::-1].swapaxes(0, 1)
        states, log_amplitude = _march_states(
            np.stack([matrices[:, :, ::-1], mirrored], 3),
            np.stack([log_scale[::-1], log_scale], 1),
            final_states,
        )
        blocks = np.searchsorted(starts, layers)
        exits = np.array([len(starts) - 1 - blocks, blocks]), np.array([[0], [1]])
        edges = self.stack.edges
        depths = np.concatenate([edges[layers + 1] - x, x - edges[layers]])
        parts = self.stack.select_layers(np.tile(layers, 2))._replace(thickness=depths)
        exit_states = (values[exits].reshape(-1, len(omega)) for values in states)
        velocity, stress, log_scale = cross_layers(parts, omega, self._impedance, *exit_states)
        shape = (2, len(x), len(omega))
        stress = stress.reshape(shape) * (self._impedance * DIRECTIONS[:, None, None])
        modulus = self.stack.modulus[:, None] * self.stack.compute_speed_factor(omega) ** 2
        log_amplitude = log_amplitude[exits] + log_scale.reshape(shape)
        strain = stress * (1 / modulus[layers])
        return Solutions(phase, log_amplitude, velocity.reshape(shape), stress, strain)


def _march_states(matrices: Array, log_scale: Array, state: Array) -> tuple[Array, Array]:
    """Apply `matrices[2, 2, step, wave, ω]` in turn to `state[2, wave, ω]`.

    Returns:
        The state before each step and after the last, `[2, step + 1, wave, ω]`, and its log
        amplitude, `[step + 1, wave, ω]`.
    """
    step_count = matrices.shape[2]
    states = np.empty((2, step_count + 1, *state.shape[1:]), complex)
    growth = np.zeros(states.shape[1:], complex)
    states[:, 0] = state
    growth[1:] = log_scale
    for step in range(step_count):
        state = matrices[:, 0, step] * state[0] + matrices[:, 1, step] * state[1]
        if (step + 1) % NORMALISATION_INTERVAL == 0:
            norm = np.abs(state).sum(0)
            state *= 1 / norm
            growth[step + 1] += np.log(norm)
        states[:, step + 1] = state
    return states, np.cumsum(growth, 0, out=growth)


def _solve_bloch_problem(matrices: Array, log_scale: Array) -> tuple[Array, Array]:
    """Return kP `[ω]` and the two Bloch waves' states `[2, direction, ω]` at a cell's boundary."""
    identity = np.multiply.outer(np.eye(2), np.ones(matrices.shape[-1]))
    states, log_amplitude = _march_states(
        matrices[:, :, ::-1, None], log_scale[::-1, None], identity
    )
    (a, b), (c, d) = states[:, -1] * np.exp(log_amplitude[-1] - log_amplitude[-1, 0])
    half_difference = (a - d) / 2
    root = np.sqrt(half_difference**2 + b * c)
    root = np.where((root * (a + d).conj()).real < 0, -root, root)  # the growing eigenvalue
    phase = 1j * (np.log((a + d) / 2 + root) + log_amplitude[-1, 0])
    # Either row of the matrix gives an eigenvector; the longer has less cancellation.
    offset = np.outer(DIRECTIONS, np.ones(len(a))) * half_difference
    first = np.array(np.broadcast_arrays(b, root - offset))
    second = np.array(np.broadcast_arrays(root + offset, c))
    first_norm = np.abs(first).sum(0)
    second_norm = np.abs(second).sum(0)
    longer = np.where(first_norm > second_norm, first, second)
    return phase, longer / np.maximum(first_norm, second_norm)


@dataclass(frozen=True, eq=False)
class LatticeMedium:
    """Plane waves on a kernel's acoustic branch. Any stretch of a kernel serves as a cell.

    Attributes:
        stack: One uniform layer, of the cell's length.
        time_step: That of central differences, or `None` for the exact time derivative.
    """

    kernel: Kernel
    stack: Stack
    time_step: float | None
    is_periodic = True

    def compute_solutions(self, omega: Array, x: Array) -> Solutions:
        """Return the waves exp(±ikx), with the stress whose gradient balances their inertia."""
        if self.time_step:  # central differences act as the derivative does at this frequency
            omega = 2 / self.time_step * np.sin(omega * self.time_step / 2)
        k = self.kernel.continue_wavenumber(omega)
        slowness = DIRECTIONS[:, None, None] * np.broadcast_to(k / omega, (len(x), len(k)))
        return Solutions(
            phase=k * self.stack.thickness[0],
            log_amplitude=1j * omega * slowness * x[:, None],
            velocity=np.ones(slowness.shape, complex),
            stress=-self.kernel.density / slowness,
            strain=-slowness,
        )


@dataclass(frozen=True, eq=False)
class TwoScaleMedium:
    """A bar's Bloch waves, with a kernel's wavenumber within a band and their own outside it."""

    bar: LayeredMedium
    kernel: Kernel
    min_omega: float
    max_omega: float
    is_periodic = True

    @property
    def stack(self) -> Stack:
        """The bar's cell."""
        return self.bar.stack

    def compute_solutions(self, omega: Array, x: Array) -> Solutions:
        """Return the bar's solutions, times the plane wave of the difference in wavenumber."""
        solutions = self.bar.compute_solutions(omega, x)
        period = self.stack.thickness.sum()
        width = BLEND_WIDTH_RATIO * self.max_omega
        in_band = omega.real < self.max_omega + BLEND_REACH * width
        kernel_phase = self.kernel.continue_wavenumber(omega[in_band]) * period
        difference = kernel_phase - solutions.phase[in_band]
        difference -= 2 * np.pi * np.round(difference.real / (2 * np.pi))
        shift = np.zeros(len(omega), complex)
        # The weight is analytic and even in ω, as the transform of a real filter must be.
        edges = np.array([[self.max_omega - width], [self.min_omega], [-self.min_omega]])
        shift[in_band] = [1, -1, 1] @ compute_erfc_taper(omega[in_band], edges, width) * difference
        plane_wave = np.multiply.outer(np.outer(DIRECTIONS, x / period), 1j * shift)
        # The stress falls as the wavenumber rises, so that its gradient still balances inertia.
        ratio = np.ones(len(omega), complex)
        ratio[in_band] = 1 / (1 + shift[in_band] / (kernel_phase - difference))
        return Solutions(
            solutions.phase + shift,
            solutions.log_amplitude + plane_wave,
            solutions.velocity,
            solutions.stress * ratio,
            solutions.strain * ratio,
        )
