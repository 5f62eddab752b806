"""Devito's DNS of a composite in two dimensions; it runs in the environment that has no `nlk`.

Both schemes are of second order, in single precision and on one thread, with one grid point to a
pixel. They have no absorbing layer, source or output, which would only add to their time.
"""

import time

import devito
import numpy as np

TIMED_STEP_COUNT = 100
RUN_COUNT = 3


def make_function(name, grid, values):
    """Return a field of coefficients."""
    function = devito.Function(name=name, grid=grid, space_order=2)
    function.data[:] = values
    return function


def average_harmonically(values, axis):
    """Return the harmonic mean of each value and the next along `axis`."""
    return 2 / (1 / values + 1 / np.roll(values, -1, axis))


def build_antiplane_equations(grid, shear, density):
    """Return the step of ρ·ü = ∇·(G∇u), in units of the grid's spacing and step."""
    x, y = grid.dimensions
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=2)
    u.data[:] = np.random.default_rng(0).standard_normal(grid.shape)  # no subnormal numbers
    inverse_density = make_function("b", grid, 1 / density)
    force = 0
    for axis, dimension in enumerate((x, y)):
        modulus = make_function(f"g{axis}", grid, average_harmonically(shear, axis))
        flux = modulus * (u.subs(dimension, dimension + dimension.spacing) - u)
        force += flux - flux.subs(dimension, dimension - dimension.spacing)
    return [devito.Eq(u.forward, 2 * u - u.backward + inverse_density * force)]


def build_plane_strain_equations(grid, shear, longitudinal, density):
    """Return the step of the staggered velocity–stress scheme, in the same units."""
    x, y = grid.dimensions
    names = ("vx", "vy", "sxx", "syy", "sxy")
    vx, vy, sxx, syy, sxy = (devito.TimeFunction(name=n, grid=grid, space_order=2) for n in names)
    vx.data[:] = np.random.default_rng(0).standard_normal(grid.shape)
    bx = make_function("bx", grid, average_harmonically(1 / density, 0))
    by = make_function("by", grid, average_harmonically(1 / density, 1))
    m = make_function("m", grid, longitudinal)
    lame = make_function("lame", grid, longitudinal - 2 * shear)
    g = make_function("g", grid, average_harmonically(average_harmonically(shear, 0), 1))

    def subtract(field, dimension, side):
        return side * (field.subs(dimension, dimension + side * dimension.spacing) - field)

    rate_x = subtract(vx.forward, x, -1)
    rate_y = subtract(vy.forward, y, -1)
    shear_rate = subtract(vx.forward, y, 1) + subtract(vy.forward, x, 1)
    return [
        devito.Eq(vx.forward, vx + bx * (subtract(sxx, x, 1) + subtract(sxy, y, -1))),
        devito.Eq(vy.forward, vy + by * (subtract(sxy, x, -1) + subtract(syy, y, 1))),
        devito.Eq(sxx.forward, sxx + m * rate_x + lame * rate_y),
        devito.Eq(syy.forward, syy + lame * rate_x + m * rate_y),
        devito.Eq(sxy.forward, sxy + g * shear_rate),
    ]


def measure_step(physics, shear, longitudinal, density, cell_count, pixel_size):
    """Return the seconds that a step takes on `cell_count`² cells, and the stable step's length.

    `shear`, `longitudinal` and `density` give the properties of each pixel of one cell.
    """
    speed = np.sqrt((shear if physics == "antiplane" else longitudinal) / density).max()
    courant_number = 0.99 / np.sqrt(2)
    modulus_scale = (courant_number / speed) ** 2 / density.max()
    shear, longitudinal, density = (
        np.tile(values, (cell_count, cell_count))
        for values in (shear * modulus_scale, longitudinal * modulus_scale, density / density.max())
    )
    grid = devito.Grid(shape=density.shape)
    if physics == "antiplane":
        equations = build_antiplane_equations(grid, shear, density)
    else:
        equations = build_plane_strain_equations(grid, shear, longitudinal, density)
    operator = devito.Operator(equations)
    operator.apply(time_M=2)  # compiles
    durations = []
    for _ in range(RUN_COUNT):
        start = time.perf_counter()
        operator.apply(time_m=1, time_M=TIMED_STEP_COUNT)
        durations.append(time.perf_counter() - start)
    if not np.isfinite(equations[0].lhs.function.data).all():
        raise ArithmeticError(f"the {physics} scheme is unstable at {courant_number=}")
    return min(durations) / TIMED_STEP_COUNT, float(courant_number * pixel_size / speed)
