"""What infinite and finite matrix product states have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError, finite_array, whole_number
from mpsqcnn.operators.detection.group import SymmetryGroup, group_of
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import (
    GivenSites,
    Sites,
    along,
    as_sites,
    cyclic_pattern,
    describe,
    plain_site,
)
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.arithmetic import are_real, real_if_possible
from mpsqcnn.states.halves import from_halves

MAX_CHI = 2048
MAX_DENSITY_MATRIX = 4096  # rows
MAX_LENGTH = 10**6
_FEW_AMPLITUDES = 2**15  # a window with no more is quickest written out whole


class MPS(ABC):
    """Right-canonical `tensors`, each (left, physical, right), in the Schmidt basis of each bond.

    `sites` has the `Site` of each tensor. Bond i is on the left of site i. Where a method takes
    a `start`, None means site 0 of an infinite chain and the middle of a finite one.
    """

    tensors: tuple[Array, ...]
    sites: Sites
    parent: MPO | None = None  # the Hamiltonian whose ground state it is
    origin: object = None  # the solver's record of that run, which no file keeps
    _schmidt: tuple[Array, ...]

    @property
    def dim(self) -> int:
        """The dimension of a site; in a mixed cell, of the largest."""
        return max(site.dim for site in self.pattern)

    @property
    @abstractmethod
    def pattern(self) -> Sites:
        """The shortest run of `sites` that repeats."""

    def symmetries(self) -> SymmetryGroup | None:
        """The symmetries of the Hamiltonian that the solver found this state for, or else None.

        The state itself need not have them all.
        """
        return group_of(self.parent) if self.parent else None

    @cached_property
    def chi(self) -> int:
        """The largest bond dimension."""
        return max(len(tensor) for tensor in self.tensors)

    @abstractmethod
    def locate(self, sites: int, start: int | None = None) -> int:
        """The first of `sites` adjacent sites: `start` or its default, if they fit the chain."""

    @abstractmethod
    def transformed(self, element: Element) -> MPS:
        """The image of the state under `element`, one of a symmetry's `elements`."""

    def segment(self, sites: int, start: int | None = None) -> list[Array]:
        """The right-canonical tensors B of `sites` adjacent sites, from site `start` on."""
        first = self.locate(whole_number("the number of sites", sites, 1, MAX_LENGTH), start)
        return [self.tensors[site % len(self.tensors)] for site in range(first, first + sites)]

    def window(self, sites: int, start: int | None = None) -> list[Array]:
        """The tensors Λ·B, B, …, B of `sites` adjacent sites, from site `start` on.

        Their two open bonds stand exactly for the rest of the chain.
        """
        first, *rest = self.segment(sites, start)
        return [self.schmidt_values(self.locate(sites, start))[:, None, None] * first, *rest]

    @cached_property
    def left_tensors(self) -> tuple[Array, ...]:
        """The left-canonical A in Λ B = A Λ', found without dividing by Schmidt values."""
        isometries = []
        for values, tensor in zip(self._schmidt, self.tensors, strict=True):
            q, r = np.linalg.qr((values[:, None, None] * tensor).reshape(-1, tensor.shape[2]))
            isometries.append((q * np.exp(1j * np.angle(r.diagonal()))).reshape(tensor.shape))
        return tuple(isometries)

    @cached_property
    def stacked(self) -> Array:
        """All tensors in one array, padded with zeros, and real if they all are."""
        return padded_stack(self.tensors, self.chi)

    def schmidt_values(self, bond: int | None = None) -> Array:
        """The Schmidt values Λ of the cut at `bond`, largest first, with tr Λ² = 1."""
        return self._schmidt[self.locate(0, bond) % len(self._schmidt)]

    def entanglement_spectrum(self, bond: int | None = None) -> Array:
        """The levels −ln Λ² of the cut at `bond`, lowest first."""
        return -2 * np.log(self.schmidt_values(bond)) + 0.0

    def entropy(self, bond: int | None = None) -> float:
        """The entanglement entropy −tr Λ² ln Λ² of the cut at `bond`."""
        return float(self.schmidt_values(bond) ** 2 @ self.entanglement_spectrum(bond))

    def density_matrix(self, sites: int, start: int | None = None) -> Array:
        """The reduced density matrix of `sites` adjacent sites, from site `start` on.

        The first site is the most significant digit of its index. It may have 4,096 rows.
        """
        first = self.locate(whole_number("the number of sites", sites, 1, MAX_LENGTH), start)
        rows = np.cumprod([max(site.dim, 2.0) for site in along(self.pattern, first, 13)])
        most = int(np.count_nonzero(rows <= MAX_DENSITY_MATRIX))
        whole_number("the number of sites in a density matrix", sites, 1, most)
        return window_density_matrix(self.window(sites, start))

    def described_sites(self) -> str:
        equal_spins = {site.plain for site in self.pattern} == {plain_site("spin", self.dim)}
        return f"dimension {self.dim}" if equal_spins else f"{describe(self.pattern)} sites"

    def local_views(self, sites: int, starts: Iterable[int]) -> Array:
        # The density matrix at each start, with each site of a mixed cell padded to the largest.
        def padded(tensor: Array) -> Array:
            missing = self.dim - tensor.shape[1]
            return np.pad(tensor, ((0, 0), (0, missing), (0, 0))) if missing else tensor

        windows = ([*map(padded, self.window(sites, start))] for start in starts)
        return np.array([window_density_matrix(window) for window in windows])


def not_a_state(given: object) -> InputError:
    return InputError(
        f"expected an InfiniteMPS or a FiniteMPS, got a {type(given).__name__}: take the .state of "
        "a ground state, or convert with from_tenpy or from_quimb"
    )


def checked_state(given: object) -> MPS:
    if not isinstance(given, MPS):
        raise not_a_state(given)
    return given


def joined(tensors: Sequence[Array]) -> Array:
    """Adjacent sites as one (left, physical, right) tensor."""
    block = tensors[0]
    for tensor in tensors[1:]:
        block = block.reshape(-1, len(tensor)) @ tensor.reshape(len(tensor), -1)
    return block.reshape(len(tensors[0]), -1, tensors[-1].shape[2])


def padded_stack(arrays: Sequence[Array], chi: int) -> Array:
    """Arrays whose first and last axes are bonds, as one array with both of dimension `chi`."""
    real = are_real(arrays)
    inner = map(max, zip(*(array.shape[1:-1] for array in arrays), strict=True))
    stack = np.zeros((len(arrays), chi, *inner, chi), float if real else complex)
    for padded, array in zip(stack, arrays, strict=True):
        padded[tuple(map(slice, array.shape))] = array.real if real else array
    return stack


def window_density_matrix(window: Sequence[Array]) -> Array:
    """Trace the two open bonds out of a window, by the cheaper of two orders."""
    rows, chi = prod(tensor.shape[1] for tensor in window), max(len(tensor) for tensor in window)
    if len(window) == 1 or rows * chi**2 <= _FEW_AMPLITUDES:
        amplitudes = joined(window).swapaxes(0, 1).reshape(rows, -1)
        return amplitudes @ dagger(amplitudes)
    tensors, middle = real_if_possible(window), len(window) // 2
    rho = from_halves(joined(tensors[:middle]), joined(tensors[middle:]))
    return np.asarray(rho, np.result_type(*window))


def shift_mismatch(views: Array, shift: int, order: float = np.inf) -> Array:
    """How far each of `local_views` is from the one `shift` sites on, in the norm of this order."""
    flat = views.reshape(len(views), -1)
    return np.linalg.norm(flat[shift:] - flat[:-shift], order, axis=1)


def checked_sites(given: GivenSites | None, tensors: Sequence[Array], ring: bool) -> Sites:
    """One site for each tensor. "spin" stands for spins of whatever dimensions the tensors have."""
    dims = [tensor.shape[1] for tensor in tensors]
    if given is None and len(set(dims)) > 1:
        raise InputError(
            f"all sites must have one dimension, not {sorted(set(dims))}, unless `sites` names them"
        )
    if given is None or given == "spin":
        return tuple(plain_site("spin", dim) for dim in dims)
    pattern = as_sites(given)
    if ring and len(dims) % len(cyclic_pattern(pattern)):
        raise InputError(f"a cell of {len(dims)} tensors does not fit {len(pattern)} sites")
    sites = along(pattern, 0, len(dims))
    for k, (site, dim) in enumerate(zip(sites, dims, strict=True)):
        if site.dim != dim:
            raise InputError(f"tensor {k} has {dim} levels, but a {site.name} site has {site.dim}")
    return sites


def checked_chain(tensors: Iterable[ArrayLike], ring: bool) -> list[Array]:
    """Complex copies of tensors whose shapes chain, around a ring or between two ends."""
    if not isinstance(tensors, Iterable) or isinstance(tensors, str):
        raise InputError("an MPS takes a list of (left, physical, right) tensors")
    chain = []
    for site, tensor in enumerate(tensors):
        if max(getattr(tensor, "shape", None) or (0,)) > MAX_CHI:
            raise InputError(f"tensor {site} has shape {np.shape(tensor)}; χ may be {MAX_CHI}")
        array = finite_array(f"tensor {site}", tensor)
        if array.ndim != 3 or not array.size:
            raise InputError(
                f"tensor {site} must have shape (left, physical, right), got {array.shape}; "
                "an MPS takes a list of such tensors"
            )
        chain.append(array)
    if not chain:
        raise InputError("an MPS needs at least one tensor")
    for site, tensor in enumerate(chain):
        following = (site + 1) % len(chain)
        if (ring or following) and tensor.shape[2] != len(chain[following]):
            raise InputError(
                f"the shapes do not chain: tensor {site} has right bond {tensor.shape[2]}, "
                f"but tensor {following} has left bond {len(chain[following])}"
            )
    if not ring and (len(chain[0]), chain[-1].shape[2]) != (1, 1):
        raise InputError("the two outer bonds of a finite MPS must have dimension 1")
    return chain
