"""The paper's impact in Devito, in float64, on the paper's grids. Runs without `nlk`."""

import numpy as np
from devito import Eq, Function
from devito_bar import make_field, time_best_setting

LENGTH = 533.2
IMPACTOR_LENGTH = 1.6


def time_bar(step, duration):
    """Return the time, the setting, the nodes and their final velocity.

    Nodes one travel time apart make central differences the exact method of characteristics.
    """
    impedance = np.tile(np.repeat([1.0, 0.5], [20, 40]), 1333)  # equal to the speed, as ρ = 1
    x = np.append(0, np.cumsum(impedance * step))
    v = make_field(len(x), 1)
    weight = Function(name="weight", grid=v.grid, space_order=0)
    left = np.append(0, impedance)
    right = np.append(impedance, 0)
    weight.data[:] = 2 * left / (left + right)
    t = v.grid.stepping_dim
    (i,) = v.grid.dimensions
    update = Eq(v.forward, weight * (v[t, i - 1] - v[t, i + 1]) + 2 * v[t, i + 1] - v.forward)
    is_moving = (x[:-1] + x[1:]) / 2 < IMPACTOR_LENGTH
    # The bar starts unstressed, so its velocity is even in time: that gives the step before zero.
    initial = (left * np.append(0, is_moving) + right * np.append(is_moving, 0)) / (left + right)
    previous = weight.data * (np.append(0, initial[:-1]) - np.append(initial[1:], 0)) / 2
    previous += np.append(initial[1:], 0)
    step_count = round(duration / step)

    def run_operator(operator, step_count):
        v.data[:] = initial, previous
        operator.apply(time_M=step_count - 1)
        return np.array(v.data[step_count % 2])

    seconds, setting, velocity = time_best_setting([update], run_operator, step_count)
    return seconds, setting, x, velocity


def time_kernel(weights, spacing, step, duration):
    """Return the same for central differences on a kernel of unit density, with mirrored ends."""
    bond_count = len(weights)
    x = spacing * (np.arange(round(LENGTH / spacing)) + 0.5)
    u = make_field(len(x), bond_count)
    t = u.grid.stepping_dim
    (i,) = u.grid.dimensions
    weights = np.array(weights) * step**2
    force = sum(w * (u[t, i + q] + u[t, i - q]) for q, w in enumerate(weights, 1))
    equations = [Eq(u.forward, force + (2 - 2 * weights.sum()) * u - u.forward)]
    equations += [Eq(u[t + 1, -1 - q], u[t + 1, q]) for q in range(bond_count)]
    equations += [Eq(u[t + 1, len(x) + q], u[t + 1, len(x) - 1 - q]) for q in range(bond_count)]

    def run_operator(operator, step_count):
        u.data_with_halo[:] = 0
        u.data[1] = -step * (x < IMPACTOR_LENGTH)
        operator.apply(time_M=step_count - 1)
        before = np.array(u.data[(step_count - 1) % 2])
        operator.apply(time_m=step_count, time_M=step_count)
        return (np.array(u.data[(step_count + 1) % 2]) - before) / (2 * step)

    seconds, setting, velocity = time_best_setting(equations, run_operator, round(duration / step))
    return seconds, setting, x, velocity
