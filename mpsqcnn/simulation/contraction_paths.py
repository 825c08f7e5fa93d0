"""The order in which to contract a tensor network.

Trees are annealed by local rotations (Kalachev, Panteleev and Yung, arXiv:2108.05665). Compiled,
that plans a QCNN in a tenth of a second, and it can count what a general path finder cannot be
told about: a backward pass only where a gradient flows, and register tiles that are partly empty.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpsqcnn._support.jit import kernel

_STEPS_PER_DOUBLING = 8  # a leg's dimension is held as round(8 log2 d), in one byte
_TILE = 4  # a product with fewer rows or columns takes as long as one with this many

_Operand = tuple[float, Any, float]  # its size, whether a gradient flows to it, and its discount


def contraction_order(
    legs: Sequence[Sequence[Hashable]],
    dims: Mapping[Hashable, int],
    traffic: float,
    attempts: int,
    trained: Sequence[bool] = (),
    discounts: Sequence[float] = (),
) -> list[tuple[int, int]]:
    """Pairs to contract, in order. The result of pair k is tensor `len(legs) + k`.

    Moving one element costs `traffic` multiply-adds. Gradients flow to the `trained` tensors.
    A tensor with a discount below 1 is not stored: it acts on another, for that share of the work.
    """
    column = {leg: k for k, leg in enumerate(dims)}
    count = len(legs)
    weights = np.zeros((2 * count - 1, len(column)), np.uint8)
    for tensor, names in enumerate(legs):
        for leg in names:
            weights[tensor, column[leg]] = round(_STEPS_PER_DOUBLING * np.log2(dims[leg]))
    flows = np.zeros(2 * count - 1, np.bool_)
    flows[: len(trained)] = trained
    shares = np.ones(2 * count - 1)
    shares[: len(discounts)] = discounts
    sweeps = 60 * min(count, 300)
    trees = (
        _anneal(weights.copy(), flows.copy(), shares, traffic, sweeps, k) for k in range(attempts)
    )
    _, children = min(trees, key=lambda tree: tree[0])

    # Depth first, so that few intermediate tensors are alive at once.
    stack, nodes = [2 * count - 2], []
    while stack:
        if (node := stack.pop()) >= count:
            nodes.append(node)
            stack += children[node].tolist()
    number = {node: count + k for k, node in enumerate(reversed(nodes))}
    return [(number.get(a, a), number.get(b, b)) for a, b in children[nodes[::-1]].tolist()]


@kernel
def _merged_size(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> float:
    total = 0
    for leg in range(len(first)):
        total += first[leg] ^ second[leg]  # a shared leg cancels
    return float(2.0 ** (total / _STEPS_PER_DOUBLING))


@kernel
def step_cost(first: _Operand, second: _Operand, out: float, traffic: float) -> float:
    """The multiply-adds of one product with `out` entries, and of its gradients."""
    (a, a_flows, a_share), (b, b_flows, b_share) = first, second
    inner = np.sqrt(a * b / out)
    rows, columns = a / inner, b / inner
    if b_share < 1 and min(inner, columns) > _TILE + 1:
        return float(b_share * max(rows, 2) * b + traffic * (a + out))
    if a_share < 1 and min(inner, rows) > _TILE + 1:
        return float(a_share * max(columns, 2) * a + traffic * (b + out))
    traffic *= a + b + out
    cost = max(rows, _TILE) * max(columns, _TILE) * inner + traffic
    if a_flows:
        cost += max(rows, _TILE) * max(inner, _TILE) * columns + traffic
    if b_flows:
        cost += max(columns, _TILE) * max(inner, _TILE) * rows + traffic
    return float(cost)


@kernel
def _anneal(
    weights: NDArray[np.uint8],
    flows: NDArray[np.bool_],
    shares: NDArray[np.float64],
    traffic: float,
    sweeps: int,
    seed: int,
) -> tuple[float, NDArray[np.int64]]:
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator; NumPy's is untouched)
    nodes = len(weights)
    count = (nodes + 1) // 2
    children = np.zeros((nodes, 2), np.int64)
    size, cost = np.empty(nodes), np.zeros(nodes)
    nothing = np.zeros(weights.shape[1], np.uint8)

    def operand(node: int) -> _Operand:
        return size[node], flows[node], shares[node]

    for node in range(nodes):
        if node >= count:
            a, b = (0 if node == count else node - 1), node - count + 1
            children[node, 0], children[node, 1] = a, b
            for leg in range(weights.shape[1]):
                weights[node, leg] = weights[a, leg] ^ weights[b, leg]
            flows[node] = flows[a] or flows[b]
        size[node] = _merged_size(weights[node], nothing)
        if node >= count:
            cost[node] = step_cost(operand(a), operand(b), size[node], traffic)

    lowest, best = np.inf, children.copy()
    for sweep in range(sweeps):
        coldness = 1.0 + 19.0 * (sweep / sweeps) ** 2
        for top in range(count, nodes):
            # Rotate ((a, b), c) into ((a, c), b).
            choice = np.random.randint(4)  # noqa: NPY002
            side, twig = choice // 2, choice % 2
            low, c = children[top, side], children[top, 1 - side]
            if low < count:
                continue
            a, b = children[low, twig], children[low, 1 - twig]
            merged, merged_flows = _merged_size(weights[a], weights[c]), flows[a] or flows[c]
            low_cost = step_cost(operand(a), operand(c), merged, traffic)
            top_cost = step_cost((merged, merged_flows, 1.0), operand(b), size[top], traffic)
            ratio = (cost[low] + cost[top]) / (low_cost + top_cost)
            if ratio >= 1 or np.random.random() < ratio**coldness:  # noqa: NPY002
                children[low, 1 - twig], children[top, 1 - side] = c, b
                for leg in range(weights.shape[1]):
                    weights[low, leg] = weights[a, leg] ^ weights[c, leg]
                size[low], flows[low] = merged, merged_flows
                cost[low], cost[top] = low_cost, top_cost
        if cost.sum() < lowest:
            lowest, best = cost.sum(), children.copy()
    return lowest, best
