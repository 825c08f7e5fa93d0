"""The order in which to contract a tensor network.

cotengra proposes trees, by greedy search and simulated annealing. They are ranked by a cost that it
cannot be told about: a backward pass only where a gradient flows, tensors that are applied without
being stored, and register tiles that are partly empty.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from math import prod, sqrt

import cotengra

_TILE = 4  # a product with fewer rows or columns takes as long as one with this many
_GREEDY_TRIALS = 8
_TEMPERATURES = 20
_SWEEPS = 10  # at each temperature, in one attempt
_MOVE_WORK = 1e5  # multiply-adds in the time that cotengra takes to try one rotation
# A search may take as long as this many contractions. Training repeats its own for every sample.
_REUSE = 2
_TRAINED_REUSE = 5000
_LATER_GAIN = (
    0.15  # the share of the cost that annealing again may save; the first saves most of it
)

Order = list[tuple[int, int]]
_Operand = tuple[float, bool, float]  # its size, whether a gradient flows to it, and its discount


def contraction_order(
    legs: Sequence[Sequence[Hashable]],
    dims: Mapping[Hashable, int],
    traffic: float,
    attempts: int,
    trained: Sequence[bool] = (),
    discounts: Sequence[float] = (),
) -> Order:
    """Pairs to contract, in order. The result of pair k is tensor `len(legs) + k`.

    Moving one element costs `traffic` multiply-adds. Gradients flow to the `trained` tensors.
    A tensor with a discount below 1 is not stored: it acts on another, for that share of the work.
    The tree is annealed up to `attempts` times: less if that would take longer than it can save.
    """
    symbols = {leg: cotengra.get_symbol(k) for k, leg in enumerate(dims)}
    inputs = [tuple(symbols[leg] for leg in names) for names in legs]
    sizes = {symbols[leg]: dim for leg, dim in dims.items()}
    output = [leg for leg, uses in Counter(sum(inputs, ())).items() if uses == 1]
    flows, shares = dict(enumerate(trained)), dict(enumerate(discounts))

    def cost(order: Order) -> float:
        open_legs, total = [set(names) for names in inputs], 0.0
        operands = [
            (prod(map(sizes.__getitem__, names), start=1.0), flows.get(k, False), shares.get(k, 1))
            for k, names in enumerate(inputs)
        ]
        for a, b in order:
            open_legs.append(open_legs[a] ^ open_legs[b])
            size = prod(map(sizes.__getitem__, open_legs[-1]), start=1.0)
            total += step_cost(operands[a], operands[b], size, traffic)
            operands.append((size, operands[a][1] or operands[b][1], 1.0))
        return total

    greedy = cotengra.RandomGreedyOptimizer(_GREEDY_TRIALS, seed=0, parallel=False, accel=False)
    tree = greedy.search(inputs, output, sizes)
    best = _depth_first(tree.get_ssa_path())
    reuse = _TRAINED_REUSE if any(trained) else _REUSE
    attempt_work = _MOVE_WORK * _TEMPERATURES * _SWEEPS * len(legs)
    for attempt in range(attempts):
        if reuse * cost(best) * (_LATER_GAIN if attempt else 1) < (attempt + 1) * attempt_work:
            break
        tree.simulated_anneal_(
            tsteps=_TEMPERATURES, numiter=_SWEEPS, minimize=f"combo-{2 * traffic:.0f}", seed=attempt
        )
        best = min(best, _depth_first(tree.get_ssa_path()), key=cost)
    return best


def _depth_first(path: Sequence[tuple[int, int]]) -> Order:
    """The same tree in an order that keeps few intermediate tensors alive at once."""
    count = len(path) + 1
    stack, nodes = [2 * count - 2], []
    while stack:
        if (node := stack.pop()) >= count:
            nodes.append(node)
            stack += path[node - count]
    number = {node: count + k for k, node in enumerate(reversed(nodes))}
    pairs = (path[node - count] for node in reversed(nodes))
    return [(number.get(a, a), number.get(b, b)) for a, b in pairs]


def step_cost(first: _Operand, second: _Operand, out: float, traffic: float) -> float:
    """The multiply-adds of one product with `out` entries, and of its gradients."""
    (a, a_flows, a_share), (b, b_flows, b_share) = first, second
    inner = sqrt(a * b / out)
    rows, columns = a / inner, b / inner
    if b_share < 1 and min(inner, columns) > _TILE + 1:
        return b_share * max(rows, 2) * b + traffic * (a + out)
    if a_share < 1 and min(inner, rows) > _TILE + 1:
        return a_share * max(columns, 2) * a + traffic * (b + out)
    traffic *= a + b + out
    cost = max(rows, _TILE) * max(columns, _TILE) * inner + traffic
    if a_flows:
        cost += max(rows, _TILE) * max(inner, _TILE) * columns + traffic
    if b_flows:
        cost += max(columns, _TILE) * max(inner, _TILE) * rows + traffic
    return cost
