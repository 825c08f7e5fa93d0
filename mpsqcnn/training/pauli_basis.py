"""Gates and states in the Pauli basis, where all is real and a trace picks index 0."""

import numpy as np

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.jit import kernel
from mpsqcnn.operators.spins import PAULI_PAIRS, PAULIS, hermitian_basis
from mpsqcnn.simulation.pauli_sites import PauliSite
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import joined

# A Pauli pair has one entry in each row: its column, and its value.
_COLUMNS = abs(PAULI_PAIRS).argmax(axis=2)
_ENTRIES = PAULI_PAIRS.sum(axis=2)

# exp(−iδ P_k / 2) turns a gate's matrix R into exp(δ ROTATIONS[k]) R.
_PRODUCTS = np.einsum("aij,kjl,bli->kab", PAULI_PAIRS, PAULI_PAIRS[1:], PAULI_PAIRS)
ROTATIONS = frozen(_PRODUCTS.imag / 4)


def transfer_matrices(gates: Array) -> Array:
    """`adjoint_action` for many two-qubit gates U[:, :, n], with n in the SIMD lanes."""
    real, imag = np.ascontiguousarray(gates.real), np.ascontiguousarray(gates.imag)
    return _transfer(real, imag, _COLUMNS, _ENTRIES.astype(gates.dtype))


def exponentials(weights: Array) -> Array:
    """U[:, :, n] = exp(−i Σ_k weights[k, n] P_k), in the precision of the weights."""
    pairs = PAULI_PAIRS[1:].reshape(15, 16).T
    halvings = max(0, int(np.frexp(4 * np.sqrt((weights**2).sum(axis=0).max()))[1]))
    scaled = weights / 2**halvings  # the exponent's norm is now below 1/2
    real = (pairs.imag.astype(weights.dtype) @ scaled).reshape(4, 4, -1)
    imag = (-pairs.real.astype(weights.dtype) @ scaled).reshape(4, 4, -1)
    real, imag = _exponential(real, imag, 7 if weights.itemsize == 4 else 13, halvings)
    return real + 1j * imag


def pauli_tensor(state: InfiniteMPS, start: int) -> Array:
    """T[left, a, b, right] on sites (start, start+1), whose products give ⟨P_a P_b …⟩.

    Index 0 of an outer bond stands for the whole chain on that side.
    """
    blocks, left, right = [], [], []
    for branch in state.branches:
        weights = branch.schmidt_values(start) ** 2
        basis = hermitian_basis(len(weights))
        rows = (basis.real - basis.imag).reshape(len(basis), -1)
        pair = joined([PauliSite(ket, PAULIS).dense() for ket in branch.segment(2, start)])
        blocks.append(np.tensordot(rows, pair @ rows.T, 1) / len(weights))
        left.append(np.einsum("a,xaa->x", weights, basis).real / len(state.branches))
        right.append(np.eye(len(basis))[0])
    ends = np.cumsum([0, *map(len, blocks)])
    tensor = np.zeros((ends[-1], 16, ends[-1]))
    for block, low, high in zip(blocks, ends, ends[1:], strict=False):
        tensor[low:high, :, low:high] = block
    # Columns: the right boundary, then a basis of what the left boundary does not see.
    gauge = np.linalg.svd(np.concatenate(left)[None])[2].T
    gauge[:, 0] = np.concatenate(right)
    return np.tensordot(np.linalg.inv(gauge), tensor @ gauge, 1).reshape(ends[-1], 4, 4, -1)


# Real and imaginary parts are apart and the sample index is last, so these loops vectorise.


@kernel
def _product(a_re: Array, a_im: Array, b_re: Array, b_im: Array) -> tuple[Array, Array]:
    re, im = np.zeros_like(a_re), np.zeros_like(a_re)
    for i in range(4):
        for j in range(4):
            for k in range(4):
                for n in range(re.shape[2]):
                    re[i, j, n] += a_re[i, k, n] * b_re[k, j, n] - a_im[i, k, n] * b_im[k, j, n]
                    im[i, j, n] += a_re[i, k, n] * b_im[k, j, n] + a_im[i, k, n] * b_re[k, j, n]
    return re, im


@kernel
def _exponential(m_re: Array, m_im: Array, order: int, squarings: int) -> tuple[Array, Array]:
    re, im = np.zeros_like(m_re), np.zeros_like(m_re)
    for term in range(order + 1, 0, -1):
        re, im = _product(m_re, m_im, re, im)
        factor = re.dtype.type(1 / term)
        for i in range(4):
            for j in range(4):
                for n in range(re.shape[2]):
                    re[i, j, n] = re[i, j, n] * factor + re.dtype.type(i == j)
                    im[i, j, n] *= factor
    for _ in range(squarings):
        re, im = _product(re, im, re, im)
    return re, im


@kernel
def _transfer(u_re: Array, u_im: Array, columns: Array, entries: Array) -> Array:
    count = u_re.shape[2]
    result = np.zeros((16, 16, count), u_re.dtype)
    v_re, v_im = np.empty_like(u_re), np.empty_like(u_re)
    quarter = u_re.dtype.type(0.25)
    for b in range(16):
        for k in range(4):  # V = P_b U†
            column, x, y = columns[b, k], entries[b, k].real, entries[b, k].imag
            for j in range(4):
                for n in range(count):
                    v_re[k, j, n] = x * u_re[j, column, n] + y * u_im[j, column, n]
                    v_im[k, j, n] = y * u_re[j, column, n] - x * u_im[j, column, n]
        re, im = _product(u_re, u_im, v_re, v_im)
        for a in range(16):
            for i in range(4):
                column = columns[a, i]
                x, y = quarter * entries[a, i].real, quarter * entries[a, i].imag
                for n in range(count):
                    result[a, b, n] += x * re[column, i, n] - y * im[column, i, n]
    return result
