"""Reference solutions that owe nothing to the package's solvers."""

import heapq
from collections import defaultdict

import numpy as np
import scipy

import nlk


def list_layers(bar, length):
    """Return the thickness, modulus, density, Q and ω₀ of the layers that fill a domain."""
    rows = []
    remaining = length
    while remaining > 1e-12 * length:
        for layer in bar.layers:
            if remaining > 1e-12 * length:
                material = layer.modulus, layer.density, layer.quality_factor
                rows.append(
                    (min(layer.thickness, remaining), *material, layer.reference_omega or 1)
                )
                remaining -= layer.thickness
    return np.transpose(rows)


def compute_complex_modulus(modulus, quality_factor, reference_omega, omega):
    """Return Kjartansson's constant-Q modulus."""
    return modulus * (-1j * omega / reference_omega) ** (2 * np.arctan(1 / quality_factor) / np.pi)


def multiply_transfer_matrices(layers, omega):
    """Return the matrix that carries (v, σ) across `layers` at one frequency."""
    total = np.eye(2)
    for layer in layers:
        loss = layer.quality_factor, layer.reference_omega or 1
        z = np.sqrt(layer.density * compute_complex_modulus(layer.modulus, *loss, omega))
        angle = omega * layer.thickness * layer.density / z
        cosine = np.cos(angle)
        sine = -1j * np.sin(angle)
        total = np.array([[cosine, sine / z], [sine * z, cosine]]) @ total
    return total


def _get_condition(end, outward, impedance):
    """Return a, b and the signal in a·v + b·σ = signal(t)."""
    if isinstance(end, nlk.Open):
        signal = end.incoming and (lambda t: 2 * end.incoming(t))
        return 1, outward / (end.impedance or impedance), signal
    if isinstance(end, nlk.Driven | nlk.Fixed):
        return 1, 0, getattr(end, "velocity", None)
    return 0, 1, getattr(end, "stress", None)


def _make_frequencies(times, max_omega):
    """Return complex frequencies for a period of four times the run."""
    period = 4 * max(times)
    return (2 * np.pi * np.arange(int(max_omega * period / (2 * np.pi))) + 16j) / period


def _transform_signal(signal, omega):
    """Return c such that the signal is Re Σ c·exp(−iωt) over the first quarter of the period."""
    period = 2 * np.pi / omega[1].real
    t = np.linspace(0, period, 2**16, endpoint=False)
    taper = scipy.special.erfc((t / period - 0.4) / 0.03) / 2
    amplitudes = np.fft.ifft(signal(t) * taper * np.exp(-omega[0].imag * t))[: len(omega)] * 2
    amplitudes[0] /= 2
    return amplitudes * scipy.special.erfc((omega.real / omega[-1].real - 0.85) / 0.035) / 2


def _synthesise_record(times, points, omega, velocity, stress):
    """Return the record of amplitudes `[ω, point]`."""
    phases = np.exp(-1j * np.outer(times, omega))
    fields = phases @ velocity, phases * 1j / omega @ velocity, phases @ stress
    return nlk.Record(times, points, *np.real(fields))


def solve_by_transfer_matrices(bar, experiment, times, points, max_omega):
    """Return the response to loads on the ends, one end at a time."""
    layers = list_layers(bar, experiment.length).T
    x = np.asarray(points) - experiment.domain[0]
    omega = _make_frequencies(times, 1.4 * max_omega)
    total = 0
    ends = experiment.left, experiment.right
    for outward, (near, far) in ((-1, ends), (1, ends[::-1])):
        a, b, signal = _get_condition(near, outward, bar.impedance)
        if not signal:
            continue
        # March from the unloaded end towards the loaded one, the direction in which waves grow.
        depth = x if outward > 0 else experiment.length - x
        far_a, far_b, _ = _get_condition(far, -outward, bar.impedance)
        state = np.array([far_b, -far_a])[:, None] + 0 * omega
        start = 0
        fields = np.zeros((2, len(omega), len(x)), complex)
        for h, modulus, rho, *loss in layers[::outward]:
            inside = np.flatnonzero((depth >= start - 1e-9 * h) & (depth <= start + h * (1 + 1e-6)))
            z = np.sqrt(rho * compute_complex_modulus(modulus, *loss, omega))[:, None]
            angle = outward * np.outer(omega, np.append(depth[inside] - start, h)) * rho / z
            cosine = np.cos(angle)
            sine = -1j * np.sin(angle)
            v, stress = state[..., None]
            states = np.array([cosine * v + sine * stress / z, sine * z * v + cosine * stress])
            fields[..., inside] = states[..., :-1]
            state = states[..., -1]
            start += h
        gain = _transform_signal(signal, omega) / (a * state[0] + b * state[1])
        total = total + fields * gain[:, None]
    return _synthesise_record(times, points, omega, *total)


class SpectralElements:
    """Gauss-Lobatto elements of this `order`, `element_count` to each layer."""

    def __init__(self, bar, experiment, element_count, order):
        self.layers = np.repeat(list_layers(bar, experiment.length), element_count, 1)
        self.layers[0] /= element_count
        self.edges = experiment.domain[0] + np.append(0, np.cumsum(self.layers[0]))
        self.order = order
        nodes = np.concatenate([[-1], scipy.special.roots_jacobi(order - 1, 1, 1)[0], [1]])
        weights = 2 / (order * (order + 1) * np.polynomial.Legendre.basis(order)(nodes) ** 2)
        self.basis = scipy.interpolate.BarycentricInterpolator(nodes, np.eye(order + 1))
        self.slopes = self.basis.derivative(nodes)
        self.unit_stiffness = 2 * self.slopes.T @ (weights[:, None] * self.slopes)
        self.indices = order * np.arange(len(self.edges) - 1)[:, None] + np.arange(order + 1)
        volumes = np.outer(self.layers[0] / 2, weights)
        self.volume = np.bincount(self.indices.ravel(), volumes.ravel())
        self.mass = np.bincount(self.indices.ravel(), (volumes.T * self.layers[2]).T.ravel())
        self.x = np.zeros(len(self.mass))
        self.x[self.indices] = self.edges[:-1, None] + np.outer(self.layers[0], nodes + 1) / 2
        is_fixed = [isinstance(end, nlk.Fixed) for end in (experiment.left, experiment.right)]
        self.free = slice(int(is_fixed[0]), len(self.x) - is_fixed[1])

    def assemble_stiffness(self, moduli):
        """Return the sparse stiffness of the free nodes."""
        values = np.multiply.outer(moduli / self.layers[0], self.unit_stiffness)
        rows, columns = np.broadcast_arrays(self.indices[:, :, None], self.indices[:, None])
        matrix = scipy.sparse.csc_array((values.ravel(), (rows.ravel(), columns.ravel())))
        return matrix[self.free, self.free]

    def interpolate_fields(self, nodal, points):
        """Return the element of each point, and the value and slope of `nodal[node, m]` there."""
        elements = np.clip(np.searchsorted(self.edges, points) - 1, 0, len(self.edges) - 2)
        scale = 2 / self.layers[0][elements]
        weights = self.basis((points - self.edges[elements]) * scale - 1)
        local = nodal[self.indices[elements]]
        slopes = np.einsum("pn,pnm->mp", weights @ self.slopes, local) * scale
        return elements, np.einsum("pn,pnm->mp", weights, local), slopes


def solve_by_spectral_elements(bar, experiment, times, points, element_count=2, order=10):
    """Return the response to initial states and forces between free or fixed ends, by modes."""
    mesh = SpectralElements(bar, experiment, element_count, order)
    stiffness = mesh.assemble_stiffness(mesh.layers[1]).toarray()
    squares, vectors = scipy.linalg.eigh(stiffness, np.diag(mesh.mass[mesh.free]))
    modes = np.zeros((len(mesh.x), len(squares)))
    modes[mesh.free] = vectors
    omega = np.sqrt(np.abs(squares)) + 1e-30
    t = np.asarray(times)[:, None]
    u0, v0 = (
        (mesh.mass * load(mesh.x)) @ modes if load else 0
        for load in (experiment.initial_displacement, experiment.initial_velocity)
    )
    a = u0 * np.cos(omega * t) + v0 * np.sin(omega * t) / omega
    rate = v0 * np.cos(omega * t) - u0 * omega * np.sin(omega * t)
    for row, time in enumerate(times if experiment.force else []):
        s = np.linspace(0, time, 4 * int(omega[-1] * time) + 1001)[:, None]
        force = (mesh.volume * experiment.force(mesh.x, s)) @ modes
        phase = omega * (time - s)
        a[row] += scipy.integrate.simpson(force * np.sin(phase) / omega, x=s[:, 0], axis=0)
        rate[row] += scipy.integrate.simpson(force * np.cos(phase), x=s[:, 0], axis=0)
    elements, values, slopes = mesh.interpolate_fields(modes, points)
    return nlk.Record(
        times, points, rate @ values, a @ values, a @ slopes * mesh.layers[1][elements]
    )


def solve_lossy_elements(bar, experiment, times, points, max_omega, element_count=2):
    """Return the response to a `Source` or an initial velocity, one frequency at a time."""
    mesh = SpectralElements(bar, experiment, element_count, 10)
    omega = _make_frequencies(times, max_omega)
    if experiment.force:
        load = mesh.volume * experiment.force.profile(mesh.x)
        amplitudes = _transform_signal(experiment.force.signal, omega)
    else:
        load = mesh.mass * experiment.initial_velocity(mesh.x)
        amplitudes = _transform_signal(lambda t: (t == 0) / t[1], omega)
    moduli = compute_complex_modulus(*mesh.layers[[1, 3, 4]], omega[:, None])
    mass = scipy.sparse.diags_array(mesh.mass[mesh.free])
    displacement = np.zeros((len(mesh.x), len(omega)), complex)
    for index, frequency in enumerate(omega):
        matrix = (mesh.assemble_stiffness(moduli[index]) - frequency**2 * mass).tocsc()
        displacement[mesh.free, index] = scipy.sparse.linalg.spsolve(matrix, load[mesh.free] + 0j)
    elements, values, slopes = mesh.interpolate_fields(displacement * amplitudes, points)
    velocity = -1j * omega[:, None] * values
    return _synthesise_record(times, points, omega, velocity, slopes * moduli[:, elements])


def track_fronts(layers, speed, backing_impedance, times):
    """Return the stress `[time, layer]` at the layers' centres, and its extremes there.

    The first layer is a flyer at `speed`. Each front is followed exactly, and fronts that meet at
    an interface at one time are merged.
    """
    impedance = [0] + [a.density * a.wave_speed for a in layers] + [backing_impedance]
    resolution = 1e-12 * max(times)  # times are integers in this unit, so that equal ones merge
    half_times = [0] + [round(a.thickness / a.wave_speed / 2 / resolution) for a in layers]
    passages = defaultdict(lambda: defaultdict(float))  # jumps in stress, by layer and time
    arrivals = {}
    queue = []

    def launch_front(time, layer, direction, jump):
        if 0 < layer <= len(layers) and abs(jump) > 1e-9 * speed:
            passages[layer][time + half_times[layer]] -= direction * impedance[layer] * jump
            key = time + 2 * half_times[layer], layer - (direction < 0)
            if key not in arrivals and key[0] * resolution < max(times):
                arrivals[key] = {1: 0, -1: 0}
                heapq.heappush(queue, key)
            if key in arrivals:
                arrivals[key][direction] += jump

    contact = speed * impedance[1] / (impedance[1] + impedance[2])
    launch_front(0, 1, -1, contact - speed)
    launch_front(0, 2, 1, contact)
    while queue:
        key = heapq.heappop(queue)
        event = arrivals.pop(key)
        left, right = impedance[key[1] : key[1] + 2]
        change = 2 * (left * event[1] + right * event[-1]) / (left + right)
        launch_front(key[0], key[1], -1, change - event[1])
        launch_front(key[0], key[1] + 1, 1, change - event[-1])
    stress = np.zeros((len(times), len(layers)))
    extremes = np.zeros((2, len(layers)))
    for layer, jumps in passages.items():
        jump_times, values = np.transpose(sorted(jumps.items()))
        history = np.append(0, np.cumsum(values))
        counts = np.searchsorted(jump_times * resolution, times)
        stress[:, layer - 1] = history[counts]
        extremes[:, layer - 1] = history[: counts[-1] + 1].min(), history[: counts[-1] + 1].max()
    return stress, extremes


def compute_errors(record, expected):
    """Return the relative L² error of each field that `expected` has."""
    return {
        name: nlk.measures.raw_error(record.fields[name], field)
        for name, field in expected.fields.items()
    }
