"""One look for every picture: the Okabe–Ito colours, which colour-blind readers can tell apart."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import cycle
from math import isnan
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from mpsqcnn._support.errors import flag, instance
from mpsqcnn._support.files import PathLike, as_path, saving, starts_with
from mpsqcnn.boundaries.result import BKT, CONTINUOUS, FIRST_ORDER, UNRESOLVED
from mpsqcnn.phases.theories import nearest_theory

SERIES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#999933")
MARKERS = ("o", "s", "D", "^", "v", "P", "*", "X")
COLOURS = {
    "SB": SERIES[0],
    "trivial": SERIES[1],
    "SPT": SERIES[2],
    "other": SERIES[3],
    "gapless": SERIES[4],
    "unsuccessful": "#555555",
    "unresolved": "#DDDDDD",
}
# Further phases of one label, from Paul Tol's colours, which suit the same readers
_SHADES = {
    "SB": (SERIES[5], "#332288", "#77AADD", "#225555", "#BBCCEE"),
    "trivial": ("#F0E442", "#997700", "#EECC66", "#663333"),
    "SPT": ("#99DD99", "#117733", "#999933", "#CCDDAA"),
    "gapless": ("#882255", "#222222", "#EE99AA", "#AA4499"),
}


class Kind(NamedTuple):
    """How a kind of transition is shown: in a legend, in a plane and on a line."""

    words: str
    line: dict[str, Any]
    marker: str


KINDS = {
    FIRST_ORDER: Kind("first-order", {"linewidth": 2.4}, "s"),
    CONTINUOUS: Kind("continuous", {"linewidth": 1.0}, "o"),
    BKT: Kind("BKT", {"linewidth": 1.0, "linestyle": (0, (5, 1.5, 1, 1.5))}, "D"),
    UNRESOLVED: Kind("kind unresolved", {"linewidth": 1.0, "linestyle": (0, (1, 1.5))}, "X"),
}
_SYMBOLS = {
    "lam": r"$\lambda$",
    "delta": r"$\Delta$",
    "kappa": r"$\kappa$",
    "alpha": r"$\alpha$",
    "beta": r"$\beta$",
    "mu": r"$\mu$",
    "j2": "$J_2$",
    "theta": r"$\theta$",
    "d": "$D$",
    "rb": "$R_b$",
    "h1": "$h_1$",
    "h2": "$h_2$",
    "g_zxz": "$g_{zxz}$",
    "g_zz": "$g_{zz}$",
    "g_x": "$g_x$",
    "correlation_length": r"correlation length $\xi$",
}
_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=SERIES) + cycler(marker=MARKERS),
    "lines.markersize": 3,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "text.usetex": False,
    "pdf.fonttype": 42,
}
# How each kind of file begins, and the metadata with which an equal picture gives equal bytes
_FORMATS = {"png": (b"\x89PNG", {}), "pdf": (b"%PDF", {"CreationDate": None})}


def figure_style() -> AbstractContextManager[None]:
    """The Matplotlib style of the package's own pictures, with Okabe and Ito's colours.

    Returns a context manager, for `with figure_style():`.
    """
    return mpl.rc_context(_SETTINGS)


def plain(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics or as a hidden label."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def symbol(name: str) -> str:
    return _SYMBOLS.get(name) or plain(name)


def charge_words(transition: Mapping[Any, Any]) -> str:
    """The central charge of a continuous transition, exact if it fits a usual theory's."""
    if transition.get("kind") != CONTINUOUS or isnan(charge := transition["central_charge"]):
        return ""
    exact = nearest_theory(charge, transition["central_charge_error"])
    return f"c = {exact}" if exact else f"c ≈ {charge:.1f}"


def label_colours(labels: Sequence[str]) -> dict[str, str]:
    """The usual colour of each usual label, and unused ones for the user's own."""
    spare = (colour for colour in SERIES if colour not in {COLOURS.get(label) for label in labels})
    return {label: COLOURS.get(label) or next(spare) for label in labels}


def phase_colours(labels: Iterable[str], names: Iterable[str]) -> dict[str, str]:
    """A colour for each name, in the order of the labels. The commonest gets its label's own."""
    counts, colours = Counter(zip(labels, names, strict=True)), dict[str, str]()
    for label, colour in COLOURS.items():
        own = [name for (its_label, name), _ in counts.most_common() if its_label == label]
        colours |= zip(own, cycle([colour, *_SHADES.get(label, ())]), strict=False)
    return colours


def save_picture(figure: Figure, stem: PathLike, pdf: bool = False) -> None:
    """Save a figure. An earlier picture of that name is moved aside if it differs.

    - `figure`: a Matplotlib figure.
    - `stem`: the path without its ending; ".png" is added.
    - `pdf`: whether to write a PDF too.
    """
    instance(Figure, figure)
    with figure_style():
        for kind in ("png", "pdf") if flag("pdf", pdf) else ("png",):
            signature, metadata = _FORMATS[kind]
            with saving(f"{as_path(stem)}.{kind}", starts_with(signature)) as draft:
                figure.savefig(draft, format=kind, metadata=metadata)
