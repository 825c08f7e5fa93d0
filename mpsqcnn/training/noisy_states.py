"""Noisy fixed points as states, for measuring something other than a network on them."""

import numpy as np

from mpsqcnn._support.arrays import Array, triangular_factor
from mpsqcnn._support.errors import InputError, instance, whole_number
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.states.batch import WindowBatch
from mpsqcnn.states.fixed_points import fixed_point
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.training.noise import Noise, as_noise
from mpsqcnn.training.pauli_basis import exponentials

_MAX_BYTES = 2 * 2**30


def noisy_states(
    state: str | InfiniteMPS,
    symmetry: str | Symmetry,
    noise: int | Noise,
    samples: int,
    sites: int = 8,
    seed: int = 0,
) -> WindowBatch:
    """A `WindowBatch` of one state under independent draws of symmetric noise (arXiv:2211.11786).

    - `state`: an infinite state, or a name for `fixed_point`.
    - `symmetry`: the group that the gates respect; `noise`: their layers, or a `Noise`.
    - `samples`, `sites`, `seed`: how many windows to draw, each on the sites 0 to `sites` − 1.

    The first layer starts on an even bond in the even samples, and on an odd one in the others.
    """
    clean = fixed_point(state) if isinstance(state, str) else instance(InfiniteMPS, state)
    group, noise = as_symmetry(symmetry, clean.pattern), as_noise(noise)
    chi = clean.chi * 2**noise.layers
    size = 32 * chi**2 * whole_number("samples", samples, 1, 10**8)
    size *= whole_number("sites", sites, 1, 10**4) + 2 * noise.layers
    if size > _MAX_BYTES:
        raise InputError(f"these states would take {size / 2**30:.1f} GB; the limit is 2 GB")
    rng = np.random.default_rng(whole_number("seed", seed, 0, 2**63))
    stack = np.zeros((samples, sites, chi, 2, chi), complex)
    for parity in range(min(2, samples)):
        windows = stack[parity::2]
        for site, tensors in enumerate(
            _windows(clean, group, noise, len(windows), sites, parity, rng)
        ):
            windows[:, site, : tensors.shape[1], :, : tensors.shape[3]] = tensors
    return WindowBatch(stack)


def _windows(
    clean: InfiniteMPS,
    group: Symmetry,
    noise: Noise,
    count: int,
    sites: int,
    parity: int,
    rng: np.random.Generator,
) -> list[Array]:
    margin = noise.layers
    chain = [
        np.broadcast_to(t, (count, *t.shape)) for t in clean.window(sites + 2 * margin, -margin)
    ]
    gates: dict[int, Array] = {}
    for layer in range(noise.layers):
        for left in range(-margin + (parity + layer + margin) % 2, sites + margin - 1, 2):
            number = noise.gate(sites, layer, left)
            if number not in gates:
                weights = noise.draw(rng, group.gate_generators(left), count)
                gates[number] = exponentials(weights).transpose(2, 0, 1)
            k = left + margin
            pair = np.einsum("nasb,nbtc->nastc", chain[k], chain[k + 1], optimize=True)
            pair = gates[number][:, None] @ pair.reshape(count, -1, 4, pair.shape[-1])
            q, r = np.linalg.qr(pair.reshape(count, 2 * pair.shape[1], -1))
            chain[k] = q.reshape(count, -1, 2, q.shape[-1])
            chain[k + 1] = r.reshape(count, r.shape[1], 2, -1)
    for _ in range(2):  # fold the margin into the open bond, on one side and then on the other
        for _ in range(margin):
            outer = chain.pop(0)
            r = triangular_factor(outer.reshape(count, -1, outer.shape[-1]))
            chain[0] = np.einsum("nab,nbsc->nasc", r, chain[0], optimize=True)
        chain = [tensors.swapaxes(1, 3) for tensors in reversed(chain)]
    return chain
