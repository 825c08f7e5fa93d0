"""Order parameters that swap, reverse or transpose whole blocks of sites."""

from math import inf, lcm

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn.operators.sites import along, kind_period
from mpsqcnn.operators.symmetry import Element, Symmetry, as_symmetry
from mpsqcnn.order.blocks import Cutter
from mpsqcnn.order.invariants import require_palindrome, spt_invariant
from mpsqcnn.order.transfer_networks import MixedTransfer, Use
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state
from mpsqcnn.states.transfer import leftward_map, mirrored

MAX_SWAPPED_SITES = 4096


def ti_order(
    state: MPS,
    length: int | None = None,
    gap: int | float = 0,
    start: int | None = None,
    symmetry: str | Symmetry = "time-reversal",
    tolerance: float | None = None,
) -> float:
    """The order parameter O_L for time reversal u·K, from the supplement of arXiv:2211.11786.

    L sites are cut into four equal blocks A1 A2 B1 B2. O_L projects each site of A1 and its partner
    in B1 onto (1⊗u) Σ|ss⟩/√d, with d levels on a site, and swaps A2 with B2.

    - `state`: infinite, or an open chain.
    - `length`: L, with whole unit cells in each block. By default, the limit of large L.
    - `gap`: further sites between A2 and B1. With `math.inf`, A and B are two copies of the state.
    - `start`: the first site. By default it is 0, or on an open chain so that the blocks are
      centred.
    - `symmetry`: a name, or a `Symmetry` with one anti-unitary generator.
    - `tolerance`: the error allowed where long blocks are approximated. By default it is 1e-9, or
      30 times the state's stated accuracy, up to 1e-5.

    Returns d^{L/4} ⟨O_L⟩. Its sign is the topological invariant, and it tends to 0 if the symmetry
    is broken. The limit is ±tr Λ⁴ · tr Λ⁶ for adjacent blocks, and ±(tr Λ⁴)³ for two copies.

    >>> from mpsqcnn import fixed_point
    >>> round(ti_order(fixed_point("cluster"), 16), 12)
    -0.125
    """
    group = as_symmetry(symmetry, checked_state(state).pattern)
    u, copies = reversal_of(group), gap == inf
    gap = 0 if copies else whole_number("gap", gap, 0, MAX_SWAPPED_SITES)
    if gap % (period := _period(state, group.period)):
        raise InputError(f"the gap must be a multiple of the unit cell, {period}; got {gap}")
    if length is None or length == inf:
        return _limit(state, group, start, *((3, None) if copies else (1, gap)))
    size = _block_size(state, length, 4, group.period)
    first = state.locate(2 * size if copies else length + gap, start)
    middle, cut = first + 2 * size, Cutter(state, tolerance)
    if copies:
        a1, a2, b1, b2 = 2 * cut.blocks([first, first + size], size)
    else:
        starts = [first, first + size, middle + gap, middle + gap + size]
        a1, a2, b1, b2 = cut.blocks(starts, size)
    paired = MixedTransfer(a1, [u.at(first + k).T @ tensor.conj() for k, tensor in enumerate(b1)])
    swapped = MixedTransfer(a2, b2)
    # Capitals are the bra's bonds. The ket runs o A1 a A2 b (gap) c B1 d B2 e.
    ket, bra = ("bc", "bc") if copies else ("bc", "BC") if gap else ("bb", "BB")
    uses = [
        Use(paired, f"o{ket[1]}ad"),
        Use(paired, f"o{bra[1]}AD", conjugated=True),
        Use(swapped, f"aD{ket[0]}e"),
        Use(swapped, f"Ad{bra[0]}e", conjugated=True),
    ]
    if gap:
        between = cut.block(middle, gap, 0.5, 0.5)
        uses.append(Use(MixedTransfer(between, between), "bBcC"))
    return cut.value(uses)


def segment_inversion(
    state: MPS, length: int | None = None, start: int | None = None, tolerance: float | None = None
) -> float:
    """The order parameter for inversion of Pollmann and Turner (arXiv:1204.0704).

    - `state`: infinite, or an open chain.
    - `length`: the sites of the segment, an even number of unit cells. By default, the limit of a
      long one.
    - `start`, `tolerance`: as for `ti_order`.

    Returns ⟨R⟩, where R reverses the segment. It tends to ±tr Λ⁴, with the sign of the invariant.
    """
    if length is None or length == inf:
        return _limit(state, "inversion", start, 1)
    _block_size(checked_state(state), length, 2)
    require_palindrome(along(state.pattern, state.locate(length, start), length))
    cut = Cutter(state, tolerance)
    (segment,) = cut.blocks([state.locate(length, start)], length)
    return cut.value([Use(MixedTransfer(segment, mirrored(segment)), "oeeo")])


def haegeman_order(
    state: MPS,
    length: int | None = None,
    start: int | None = None,
    symmetry: str | Symmetry = "z2xz2",
    tolerance: float | None = None,
) -> float:
    """The order parameter for Z2×Z2 of Haegeman et al. (arXiv:1201.4174).

    - `state`: infinite, or an open chain.
    - `length`: the sites of three equal blocks together. By default, the limit of long blocks.
    - `symmetry`: a name, or a `Symmetry` with two unitary generators g and h.
    - `start`, `tolerance`: as for `ti_order`.

    Returns the real part of ⟨(u_g⊗u_g⊗1) F₁₃ (u_h⊗u_h⊗1)⟩, where F₁₃ swaps the outer blocks. It
    tends to ±(tr Λ⁴)², once the phase that the state's charges add to each period is taken out.
    """
    group = as_symmetry(symmetry, checked_state(state).pattern)
    if [element.antiunitary for element in group.generators] != [False, False]:
        raise InputError(f"this order parameter needs two unitary generators, unlike {group!r}")
    if length is None or length == inf:
        return _limit(state, group, start, 2)
    size, first = _block_size(state, length, 3, group.period), state.locate(length, start)
    cut = Cutter(state, tolerance)
    one, two, three = cut.blocks([first, first + size, first + 2 * size], size)
    g, h = group.generators

    def acted(element: Element, block: list[Array]) -> list[Array]:
        return [element.on_tensor(tensor, first + k) for k, tensor in enumerate(block)]

    uses = [
        Use(MixedTransfer(acted(h, one), three), "oBae"),
        Use(MixedTransfer(acted(g * h, two), two), "aAbB"),
        Use(MixedTransfer(acted(g, three), one), "boeA"),
    ]
    return cut.value(uses)


def partial_reflection(
    state: MPS, length: int, start: int | None = None, tolerance: float | None = None
) -> float:
    """The partial-reflection invariant of Elben et al. (arXiv:1906.05011).

    - `state`: infinite, or an open chain.
    - `length`: the sites of the segment, an even number of unit cells.
    - `start`, `tolerance`: as for `ti_order`.

    Returns tr(ρR)/√P, where ρ is the segment's density matrix, R reverses it, and P is the mean
    purity of its two halves. That tends to +1 in the trivial phase and −1 in the topological one.
    """
    size = _block_size(checked_state(state), length, 2)
    first = state.locate(length, start)
    reflected = segment_inversion(state, length, first, tolerance)
    return reflected / _mean_purity(Cutter(state, tolerance), first, size) ** 0.5


def partial_time_reversal(
    state: MPS,
    length: int,
    start: int | None = None,
    symmetry: str | Symmetry = "time-reversal",
    tolerance: float | None = None,
) -> float:
    """The partial-time-reversal invariant of Elben et al. (arXiv:1906.05011).

    - `state`: infinite, or an open chain.
    - `length`: the sites of the segment, an even number of unit cells.
    - `start`, `symmetry`, `tolerance`: as for `ti_order`.

    Returns tr(ρ u ρ^{T₁} u†)/P^{3/2}, where ρ is the segment's density matrix and P the mean purity
    of its two halves. Time reversal's u and the transpose act on the first half. That tends to +1
    in the trivial phase and −1 in the topological one.
    """
    group = as_symmetry(symmetry, checked_state(state).pattern)
    u, size = reversal_of(group), _block_size(state, length, 2, group.period)
    first = state.locate(length, start)
    cut = Cutter(state, tolerance)
    one, two = cut.blocks([first, first + size], size)
    paired = MixedTransfer(one, [u.on_tensor(tensor, first + k) for k, tensor in enumerate(one)])
    swapped = MixedTransfer(two, two)
    uses = [
        Use(paired, "opab"),
        Use(paired, "opAB", conjugated=True),
        Use(swapped, "aBef"),
        Use(swapped, "Abef", conjugated=True),
    ]
    return cut.value(uses) / _mean_purity(cut, first, size) ** 1.5


def _mean_purity(cut: Cutter, first: int, size: int) -> float:
    halves = (cut.block(start, size, 1, 1) for start in (first, first + size))
    transfers = (MixedTransfer(half, half) for half in halves)
    return sum(cut.value([Use(t, "opef"), Use(t, "opef", True)]) for t in transfers) / 2


def _limit(
    state: MPS, symmetry: str | Symmetry, start: int | None, power: int, gap: int | None = None
) -> float:
    """The invariant times (tr Λ⁴)^power, and times the loop through a `gap` if there is one."""
    whole = infinite_part(state)
    bond, limits = whole.locate(0, start), []
    for branch in whole.branches:
        weights = branch.schmidt_values(bond) ** 2
        limit = spt_invariant(branch, symmetry, bond) * np.sum(weights**2) ** power
        if gap is not None:
            between = branch.segment(gap, bond) if gap else []
            far = np.diag(branch.schmidt_values(bond + gap) ** 2)
            limit *= weights**2 @ leftward_map(between, between)(far).diagonal()
        limits.append(limit)
    return float(np.mean(limits).real)


def reversal_of(group: Symmetry) -> Element:
    if [element.antiunitary for element in group.generators] != [True]:
        raise InputError(f"this order parameter needs one anti-unitary generator, unlike {group!r}")
    return group.generators[0]


def _period(state: MPS, symmetry_period: int) -> int:
    return lcm(
        symmetry_period,
        state.period() if isinstance(state, InfiniteMPS) else kind_period(state.pattern),
    )


def _block_size(state: MPS, length: int, blocks: int, symmetry_period: int = 1) -> int:
    """A block that is no whole number of cells would mix cuts of different kinds."""
    length = whole_number("length", length, 1, MAX_SWAPPED_SITES)
    unit = blocks * _period(state, symmetry_period)
    if length % unit:
        nearest = [n for n in (length - length % unit, length - length % unit + unit) if n]
        raise InputError(
            f"length {length} is not {blocks} blocks of whole unit cells ({unit // blocks} "
            f"sites each): take {' or '.join(map(str, nearest))}"
        )
    return length // blocks
