"""The states that algorithms work on, in mixed canonical form."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import entr

from mpsqcnn._support.arrays import Array, nearest_unitary, thin_svd
from mpsqcnn.groundstate.blocks.decompositions import dominant_states, isometry, truncation
from mpsqcnn.groundstate.blocks.layout import NEUTRAL, Bond, fused, layout_of, negated
from mpsqcnn.groundstate.blocks.tensor import Tensor

_OVERLAP = 400  # sites, at most, that give the gauge between a state and its translate
_REGAUGED = 40  # sites: several times the ξ of a chain whose strongest term is a constraint
_ORTHOGONAL, _SETTLED = 1e-6, 1e-11  # their overlap across one cell, and its change


class UniformMPS:
    """A unit cell of centre tensors A_C, and the matrix C on the left of each.

    The isometries are those that come nearest to A_L C = A_C = C A_R, so no Schmidt value is ever
    divided by (Zauner-Stauber et al., arXiv:1701.07035).
    """

    def __init__(self, centres: Sequence[Tensor], bonds: Sequence[Tensor]) -> None:
        self.centres, self.bonds = list(centres), list(bonds)

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def chi(self) -> int:
        return max(bond.left.dim for bond in self.bonds)

    @cached_property
    def mirrored(self) -> UniformMPS:
        bonds = [self.bonds[-k].T for k in range(len(self))]
        return UniformMPS([centre.T for centre in reversed(self.centres)], bonds)

    @cached_property
    def left(self) -> list[Tensor]:
        following = self.bonds[1:] + self.bonds[:1]
        return list(map(left_isometry, self.centres, following, strict=True))

    @cached_property
    def right(self) -> list[Tensor]:
        return [tensor.T for tensor in reversed(self.mirrored.left)]

    def gauge_error(self) -> float:
        """‖A_C − C A_R‖, the largest in the cell."""
        sites = zip(self.centres, self.bonds, self.right, strict=True)
        return max((centre - bond @ right).norm() for centre, bond, right in sites)

    def regauged(self) -> UniformMPS:
        """The state of the left isometries, with each C moved to where it fits them."""
        centres, bonds = list(self.centres), list(self.bonds)
        for _ in range(max(_REGAUGED // len(self), 2)):
            for k in reversed(range(len(self))):
                centres[k] = self.left[k] @ bonds[(k + 1) % len(self)]
                bonds[k] = centres[k].gram(self.right[k]).normalised()
        return UniformMPS(centres, bonds)

    def smallest_schmidt_value(self) -> float:
        """That of the bond on which it is largest, among those that are the widest."""
        widest = [bond for bond in self.bonds if bond.left.dim == self.chi]
        blocks = (
            [np.linalg.svd(m, compute_uv=False)[-1] for m in b.matrices().values()] for b in widest
        )
        return float(max(map(min, blocks)))

    def mean_entropy(self) -> float:
        blocks = (block for bond in self.bonds for block in bond.matrices().values())
        weights = np.concatenate([np.linalg.svd(block, compute_uv=False) for block in blocks]) ** 2
        return float(entr(weights).sum()) / len(self)

    def truncated(self, chi: int, svd_min: float) -> UniformMPS:
        """In the Schmidt basis of each bond, with at most `chi` values, all above `svd_min`."""
        lefts, rights, bonds = [], [], []
        for bond in self.bonds:
            parts = {charge: thin_svd(block) for charge, block in bond.matrices().items()}
            sizes = truncation({q: part[1] for q, part in parts.items()}, chi, svd_min).sizes
            columns = {q: parts[q][0][:, :size] for q, size in sizes.items()}
            rows = {q: parts[q][2][:size].conj().T for q, size in sizes.items()}
            lefts.append(Tensor.from_matrices(columns, bond.left))
            rights.append(Tensor.from_matrices(rows, bond.right))
            bonds.append(lefts[-1].project(bond) @ rights[-1])
        sides = zip(lefts, self.centres, rights[1:] + rights[:1], strict=True)
        state = UniformMPS([left.project(centre @ right) for left, centre, right in sides], bonds)
        return state.resized([bond.left for bond in bonds])

    def resized(self, wanted: Sequence[Bond]) -> UniformMPS:
        """Cut or padded with zeros to these bonds, less any states that no isometry reaches."""
        bonds = list(wanted)
        while True:
            earlier = list(bonds)
            for k, centre in enumerate(self.centres):
                levels, after = centre.layout.middle, (k + 1) % len(bonds)
                bonds[after] = _within(bonds[after], fused(bonds[k], levels))
                bonds[k] = _within(bonds[k], fused(bonds[after], negated(levels)))
            if bonds == earlier:
                break
        sides = zip(self.centres, pairwise([*bonds, bonds[0]]), strict=True)
        return UniformMPS(
            [centre.resized(*ends).normalised() for centre, ends in sides],
            [
                old.resized(new, new).normalised()
                for old, new in zip(self.bonds, bonds, strict=True)
            ],
        )

    def pair_views(self) -> list[Array]:
        """The density matrix of each two neighbouring sites."""
        return [(self.centres[k - 1] @ self.right[k]).middle_gram() for k in range(len(self))]

    def period(self, step: int, tolerance: float) -> int:
        """The shortest multiple of `step` after which those repeat."""
        views = self.pair_views()
        return next(
            shift
            for shift in range(step, len(self) + 1, step)
            if len(self) % shift == 0
            and all(abs(views[k] - views[k - shift]).max() <= tolerance for k in range(len(self)))
        )

    def shortened(self, period: int) -> UniformMPS | None:
        """The state on a cell of its period. None if the charges on its bonds do not repeat."""
        right, count = self.right, len(self)
        layout = layout_of(right[period].left, NEUTRAL, right[0].left)
        noise = np.random.default_rng(0).normal(size=layout.size)
        gauge = Tensor(layout, noise.astype(right[0].data.dtype) / (np.linalg.norm(noise) or 1))
        # The overlap of all that lies on the right of one bond with the same of the next cell's
        for _ in range(_OVERLAP // count):
            earlier = gauge
            for k in reversed(range(count)):
                gauge = (right[(k + period) % count] @ gauge).gram(right[k])
            if gauge.norm() < _ORTHOGONAL * earlier.norm() or not layout.size:
                return None
            gauge = gauge.normalised()
            if abs(np.vdot(earlier.data, gauge.data)) > 1 - _SETTLED:
                break
        # Slow modes leave their mark on the overlap, but the gauge itself is unitary.
        weighted = self.bonds[period].project(self.bonds[period]) @ gauge
        blocks = {charge: nearest_unitary(block) for charge, block in weighted.matrices().items()}
        unitary = Tensor.from_matrices(blocks, gauge.left).resized(gauge.left, gauge.right)
        *centres, last = self.centres[:period]
        state = UniformMPS([*centres, (last @ unitary).normalised()], self.bonds[:period])
        return state.resized([bond.left for bond in state.bonds])

    def repeated(self, times: int) -> UniformMPS:
        return UniformMPS(self.centres * times, self.bonds * times)

    def flat(self) -> Array:
        return np.concatenate([tensor.data for tensor in self.centres + self.bonds])

    def with_flat(self, entries: Array) -> UniformMPS:
        tensors, offset = [], 0
        for tensor in self.centres + self.bonds:
            end = offset + tensor.layout.size
            tensors.append(tensor.with_data(entries[offset:end]).normalised())
            offset = end
        return UniformMPS(tensors[: len(self)], tensors[len(self) :])


class OpenMPS:
    """A state of an open chain, from tensors in any gauge. Its last bond holds the total charge."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        mirrored, centres = _orthonormalised([tensor.T for tensor in reversed(tensors)])
        self.right = [centres[-1].T, *(tensor.T for tensor in mirrored[-2::-1])]

    def __len__(self) -> int:
        return len(self.right)

    @property
    def chi(self) -> int:
        return max(tensor.left.dim for tensor in self.right)

    @property
    def charge(self) -> int:
        return self.right[-1].right.charges[0] - self.right[0].left.charges[0]

    def truncated(self, chi: int, svd_min: float) -> OpenMPS:
        """With at most `chi` Schmidt values on each bond, all above `svd_min`."""
        tensors, centre = [], self.right[0]
        for following in self.right[1:]:
            states = dominant_states(centre.matrix.gram(centre.matrix), chi, svd_min)[0]
            tensors.append(states.reshaped(centre.left, centre.layout.middle))
            centre = (states.project(centre.matrix) @ following).normalised()
        return OpenMPS([*tensors, centre])

    @property
    def left(self) -> list[Tensor]:
        return self._from_left[0]

    @property
    def centres(self) -> list[Tensor]:
        return self._from_left[1]

    @cached_property
    def _from_left(self) -> tuple[list[Tensor], list[Tensor]]:
        return _orthonormalised(self.right)


def left_isometry(centre: Tensor, bond: Tensor) -> Tensor:
    """The A_L that comes nearest to A_L C = A_C."""
    matrix = isometry(centre).matrix
    rotation = isometry(bond)
    if rotation.right != matrix.right:
        rotation = rotation.resized(bond.left, matrix.right)
    return matrix.gram(rotation).reshaped(centre.left, centre.layout.middle)


def _within(bond: Bond, room: Bond) -> Bond:
    most = room.sectors
    return Bond.of({q: min(size, most.get(q, 0)) for q, size in bond.sectors.items()}, bond.modulus)


def _orthonormalised(tensors: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """The left isometry of each site, and the site's tensor with all before it multiplied in."""
    isometries, centres = list[Tensor](), list[Tensor]()
    for tensor in tensors:
        if centres:
            tensor = isometries[-1].project(centres[-1].matrix) @ tensor
        centres.append(tensor.normalised())
        isometries.append(isometry(centres[-1]))
    return isometries, centres
