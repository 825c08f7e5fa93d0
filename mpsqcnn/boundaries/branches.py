"""The states of two phases, followed along a path until their energies cross at one χ."""

from math import sqrt
from typing import NamedTuple

from mpsqcnn.boundaries.path import Path
from mpsqcnn.boundaries.sides import Sides
from mpsqcnn.groundstate.algorithms.base import logger
from mpsqcnn.groundstate.blocks.conversion import embedded
from mpsqcnn.groundstate.continuation import Followed, embeddings
from mpsqcnn.groundstate.rivals import UniformRun

_SAME_ENERGY = 1e-11  # in units of H's scale: two states that only rounding tells apart
_MOST_PROBES = 24  # at one χ: enough to halve a path down to 1e-7
_DEAR_CHI, _FEW_PROBES = 20, 4  # from there on, the crossing is where the last χ put it or is lost
_MOST_WORK = 12  # in units of `Run.work`; each χ costs twice as much as all before it
_MOST_FAILURES = 4  # probes that do not settle
_MERGED = 1e-2  # in a density matrix: two like phases that are this close have no boundary
_NEAR = 4  # times the resolution: a branch this far beyond the crossing is still a good start


class Crossing(NamedTuple):
    """Where the lower branch changes at one χ. `step` is the last that was taken to get there.

    `jump` is that of the energy's slope. It is 0 if one branch merges into the other.
    """

    chi: int
    position: float
    step: float
    jump: float
    branches: tuple[Followed, Followed]


class Stray(NamedTuple):
    """At this position the lowest state that was found belongs to neither phase."""

    position: float
    state: Followed


class _Probe(NamedTuple):
    """The lower state and its side. `step` leads to the crossing, if both branches exist."""

    lower: Followed
    side: int | None
    step: float | None = None
    jump: float = 0.0


class Branches:
    """The latest state of each phase. Symmetries are imposed, so that it outlasts its phase."""

    def __init__(self, path: Path, sides: Sides, states: tuple[Followed, Followed]) -> None:
        self.path, self.sides, self.states = path, sides, list(states)
        self._signatures, self._failures, self._work = list(sides.ends), 0, 0.0
        # A symmetric state holds n ordered ones in the ordered phase, and one in its own. So with
        # √n times their χ it is the lower on its own side only, and the two cross half-way.
        kept = [1 if sides.is_last_gapless else int(end.kept.sum()) for end in sides.ends]
        self.shares = [sqrt(count / min(kept)) for count in kept]

    @property
    def are_lost(self) -> bool:
        """Whether they keep finding no minimum, as when the true state fits neither one's cell."""
        return self._failures >= _MOST_FAILURES

    @property
    def is_spent(self) -> bool:
        """Whether the next χ would take a minute or more."""
        return self._work > _MOST_WORK

    def crossing(
        self, chi: int, guess: float, reach: float, resolution: float
    ) -> Crossing | Stray | None:
        """Newton's method where both branches exist, and bisection elsewhere.

        The crossing is expected within `reach` of `guess`. None means that the branches are one.
        """
        bounds, at = [0.0, 1.0], guess
        for _ in range(_MOST_PROBES if chi < _DEAR_CHI else _FEW_PROBES):
            lower, side, step, jump = self._probe(at, chi, _NEAR * resolution)
            if side is None or self.are_lost or self._work > 3 * _MOST_WORK:
                return Stray(at, lower)
            branches, (first, last) = (self.states[0], self.states[1]), self._signatures
            if step is None and self.sides.are_alike and first.distance(last) < _MERGED:
                return None
            if step is not None and abs(step) < resolution:
                return Crossing(chi, min(max(at + step, 0.0), 1.0), abs(step), jump, branches)
            bounds[side] = at
            low, high = bounds
            if step is not None and low < at + step < high:
                at += step
            elif high - low > resolution or (step is None and self.sides.are_alike):
                at = min(max((low + high) / 2, at - reach), at + reach)
                reach *= 2
            else:
                return Crossing(chi, (low + high) / 2, (high - low) / 2, 0.0, branches)
        return Crossing(chi, at, min(high - low, reach), 0.0, branches)

    def _probe(self, at: float, chi: int, near: float) -> _Probe:
        problem = self.path.problem(at)
        found = [
            state.moved(problem, round(chi * share))
            for state, share in zip(self.states, self.shares, strict=True)
        ]
        signatures = [self.sides.signature(each.state) for each in found]
        sides = [self.sides.side(signature, self._signatures) for signature in signatures]
        excess = found[0].energy - found[1].energy
        logger.info("at %.7f, χ %d: sides %s, energies differ by %.2e", at, chi, sides, excess)
        is_tie = abs(excess) < _SAME_ENERGY * problem.mpo.scale  # as a cat is with its branches
        lower = int(self.shares[1] < self.shares[0] if is_tie else excess > 0)
        probe, is_settled = _Probe(found[lower], sides[lower]), all(f.is_settled for f in found)
        self._failures += not is_settled
        self._work += sum(each.run.sweeps * each.run.work(each.chi) for each in found)
        if sides == [0, 1] and is_settled:
            jump = self.path.slope(found[0], at) - self.path.slope(found[1], at)
            probe = probe._replace(step=-excess / jump, jump=jump) if jump > 0 else probe
        is_near = probe.step is not None and abs(probe.step) < near
        for side in 0, 1:
            if sides[side] == side and (probe.side == side or is_near):
                self.states[side], self._signatures[side] = found[side], signatures[side]
        return probe


def protected(path: Path, sides: Sides, side: int) -> Followed:
    """A start with symmetries that its rival lacks, if there are any that can be imposed."""
    own, theirs = sides.ends[side], sides.ends[1 - side]
    state, rival = own.state, theirs.state

    def keeps_out_rival(run: UniformRun) -> bool:
        is_shorter = len(run.state) % rival.period() > 0
        if not (own.kept[0] & ~theirs.kept[0]).any():  # it breaks no more on the sites
            return is_shorter
        if is_shorter and run.mpo.has_u1:
            return True
        return not embedded(rival.with_cell(run.mpo.cell), run.mpo)

    usable = []
    for each in embeddings(state, path.generic):
        if sides.signature(each.state).matches(own):
            if not (own.kept & ~theirs.kept).any() or keeps_out_rival(each.run):
                return each
            usable.append(each)
    return usable[0] if usable else each
