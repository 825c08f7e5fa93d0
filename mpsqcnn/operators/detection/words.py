"""Operations that have a name, and words for those that have none."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import islice, product

import numpy as np
from scipy.spatial.transform import Rotation

from mpsqcnn._support.arrays import Array, dagger, is_unitary
from mpsqcnn.operators.sites import Site, Sites
from mpsqcnn.operators.spins import spin_operators
from mpsqcnn.operators.symmetry import Element

_MOST_PATTERNS = 300
_ALIKE = 1e-6
_LISTED = 6  # generators, beyond which they are only counted

Named = tuple[str, Sequence[Array]]  # words, and a matrix for each site of the period


@lru_cache(maxsize=32)
def named_patterns(sites: Sites) -> list[Named]:
    """The usual on-site operations, the identity first and the simplest next."""
    choices = [_named_unitaries(site) for site in sites]
    patterns = [
        [name if name in known else "1" for known in choices]
        for name in dict.fromkeys(name for known in choices for name in known)
    ]
    mixed = islice(product(*choices), _MOST_PATTERNS)
    patterns += sorted(map(list, mixed), key=lambda names: (-names.count("1"), names[0] == "1"))
    return [
        (_pattern(names), [known[name] for name, known in zip(names, choices, strict=True)])
        for names in patterns
    ]


def operation_words(matrices: Sequence[Array], sites: Sites) -> str:
    return _pattern([_unitary_words(u, site) for u, site in zip(matrices, sites, strict=True)])


def conjugated_words(words: str, antiunitary: bool) -> str:
    if not antiunitary:
        return words
    return f"complex conjugation, then {words}" if words else "complex conjugation"


def element_words(element: Element, sites: Sites) -> str:
    return conjugated_words(operation_words(element.matrices, sites), element.antiunitary)


def charge_words(generators: Sequence[Array], sites: Sites) -> str:
    """The conserved sums that span these generators, by name as far as they have one."""
    rows = np.hstack([stack.reshape(len(stack), -1) for stack in generators])
    span, found, names = np.linalg.qr(rows.T)[0], np.zeros((rows.shape[1], 0)), []
    for name, matrices in _named_charges(sites):
        traceless = [m - np.trace(m) / len(m) * np.eye(len(m)) for m in matrices]
        vector = np.concatenate([m.ravel() for m in traceless])
        outside, new = (vector - basis @ (dagger(basis) @ vector) for basis in (span, found))
        if np.linalg.norm(outside) < _ALIKE < np.linalg.norm(new):
            found = np.column_stack([found, new / np.linalg.norm(new)])
            names.append(name)
    if len(rows) == 1 and not names:
        scale = abs(np.linalg.eigvalsh(generators[0][0])).max() or 1
        parts = [_combination(g[0] / scale, s) for g, s in zip(generators, sites, strict=True)]
        return f"the sum of {_pattern(parts)}" if all(parts) else "1 charge"
    listed, rest = names[:_LISTED], len(rows) - len(names[:_LISTED])
    more = f"{rest} {'more' if listed else 'charges'}"
    return ", ".join(listed + [more] * bool(rest))


def _pattern(names: Sequence[str]) -> str:
    period = next(p for p in range(1, len(names) + 1) if [*names[p:], *names[:p]] == list(names))
    if period == 1:
        return "" if names[0] == "1" else f"{names[0]} on every site"
    parts = []
    for name in dict.fromkeys(name for name in names if name not in "01"):
        sites = [k for k in range(period) if names[k] == name]
        where = f"sites {', '.join(map(str, sites))} mod {period}"
        parts.append(f"{name} on {('even sites', 'odd sites')[sites[0]] if period == 2 else where}")
    return " with ".join(parts)


def _named_unitaries(site: Site) -> dict[str, Array]:
    named = {"1": np.eye(site.dim, dtype=complex)}
    extras = {}
    if site.kind == "clock":
        extras["charge conjugation"] = np.eye(site.dim)[-np.arange(site.dim)]
    if site.kind == "fermion":
        flip = site.plain.operators["C"] + site.plain.operators["Cd"]
        extras = {"C + Cd": flip, "C − Cd": flip @ site.operators["JW"]}
    for name, matrix in {**site.operators, **extras}.items():
        if is_unitary(matrix) and all(
            abs(np.vdot(matrix, u)) < site.dim - _ALIKE for u in named.values()
        ):
            named[{"JW": "fermion parity"}.get(name, name)] = matrix
    return named


def _named_charges(sites: Sites) -> Iterator[Named]:
    """Uniform sums first, then staggered ones, then those on one site of the period."""
    names = dict.fromkeys(
        name for site in sites for name, m in site.operators.items() if np.array_equal(m, dagger(m))
    )
    ordered = sorted(names, key=lambda name: name not in ("Sx", "Sy", "Sz") and (name != "N") + 1)
    count = len(sites)
    weightings = [("Σ {}", [1] * count), ("Σ (−1)^i {}", [(-1) ** k for k in range(count)])]
    for k in range(count):
        weightings.append(
            (_pattern(["Σ {}" if j == k else "0" for j in range(count)]), np.eye(count)[k].tolist())
        )
    for text, weights in weightings:
        for name in ordered:
            matrices = [site.operators.get(name, np.zeros((site.dim,) * 2)) for site in sites]
            yield text.format(name), [w * m for w, m in zip(weights, matrices, strict=True)]


def _combination(matrix: Array, site: Site) -> str:
    """A generator as a component of the spin, or "" if it is none."""
    axis = _spin_axis(matrix, site)
    if axis is None:
        return ""
    return f"the spin along {direction_words(axis)}" if np.linalg.norm(axis) > _ALIKE else "0"


def _spin_axis(matrix: Array, site: Site) -> Array | None:
    if site.kind != "spin":
        return None
    spin = np.array([spin_operators(site.dim)[f"S{axis}"] for axis in "xyz"])
    axis = np.tensordot(spin.conj(), matrix, 2).real / np.linalg.norm(spin[0]) ** 2
    return axis if abs(np.tensordot(axis, spin, 1) - matrix).max() < _ALIKE else None


def _unitary_words(unitary: Array, site: Site) -> str:
    for name, known in _named_unitaries(site).items():
        if abs(np.vdot(known, unitary)) > site.dim - _ALIKE:
            return name
    images = (unitary @ spin_operators(site.dim)[f"S{a}"] @ dagger(unitary) for a in "xyz")
    axes = [axis for image in images if (axis := _spin_axis(image, site)) is not None]
    if len(axes) == 3:
        turn = Rotation.from_matrix(np.transpose(axes)).as_rotvec()
        return f"a rotation by {_angle(float(np.linalg.norm(turn)))} about {direction_words(turn)}"
    power = unitary
    for order in range(2, 13):
        if abs(np.trace(power := power @ unitary)) > site.dim - _ALIKE:
            return f"a matrix of order {order}"
    return "a matrix"


def _angle(radians: float) -> str:
    turns = Fraction(radians / np.pi).limit_denominator(12)
    if abs(turns * np.pi - radians) > _ALIKE:
        return f"{radians:.3f}"
    return f"{turns.numerator if turns.numerator > 1 else ''}π" + f"/{turns.denominator}" * (
        turns.denominator > 1
    )


def direction_words(direction: Array) -> str:
    return "({:g}, {:g}, {:g})".format(*(direction / np.linalg.norm(direction)).round(3) + 0.0)
