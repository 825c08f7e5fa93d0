"""Ready plots of what tells phases apart: spectra, correlations and the scaling of the entropy."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, inf, pi
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, choose, flag, instance, whole_number
from mpsqcnn._support.uncertainty import with_uncertainty
from mpsqcnn.groundstate.result import GroundState, dispersion
from mpsqcnn.operators.strings import Operators
from mpsqcnn.order.strings import correlation_function, operator_length
from mpsqcnn.phases.result import Phase
from mpsqcnn.plotting.lines import EXACT
from mpsqcnn.plotting.style import COLOURS, MARKERS, SERIES, figure_style, plain, symbol
from mpsqcnn.states.extrapolation import extrapolated_length
from mpsqcnn.states.infinite import ROUGHLY, InfiniteMPS
from mpsqcnn.states.mps import MAX_CHI, MAX_LENGTH, MPS, checked_state

_SIZE = 5.2, 3.2  # inches
_DEGENERATE = 1e-2  # in −ln Λ²: less than a marker's height, and more than truncation splits
_DECAYS = 6  # correlation lengths that are shown by default
_DISTANCES = 12, 300  # the fewest and the most that are shown by default
_POWER_LAW = 30  # sites: a ξ from which a power law holds over more than a decade
_ROUNDING = 1e-13  # a correlation below it has no logarithm worth drawing
_REAL = 1e-6  # of the largest correlation: an imaginary part that is only the state's error
_MOST_MOMENTA = 1000  # each is an eigenvalue problem


@runtime_checkable
class States(Protocol):
    """A table with a state for each row, as from `load_study`."""

    table: pd.DataFrame

    def state(self, row: int) -> MPS: ...


def plot_entanglement_spectrum(
    study: States, levels: int = 12, bond: int | None = None, *, axes: Axes | None = None
) -> Figure:
    """Plot the lowest levels −ln Λ² along a study's line, with a marker for each degeneracy.

    - `study`: from `load_study`, with one swept parameter. Unconverged points are hollow.
    - `levels`: how many at each point. The last multiplet is completed.
    - `bond`: the cut; by default bond 0, or the middle of an open chain.
    - `axes`: where to draw, in place of a new figure.

    Returns the figure.
    """
    if not isinstance(study, States):
        raise InputError(f"expected a study from load_study, got a {type(study).__name__}")
    table, levels = study.table, whole_number("levels", levels, 1, MAX_CHI)
    swept = table.attrs["outline"]["swept"]
    if len(swept) > 1:
        raise InputError(f"a spectrum is drawn along a line, but this sweeps {', '.join(swept)}")
    multiplets = pd.DataFrame(
        [
            (table[swept[0]].iloc[row], level, count, bool(table["converged"].iloc[row]))
            for row in np.flatnonzero(table["energy"].notna()).tolist()
            for level, count in _multiplets(study.state(row).entanglement_spectrum(bond), levels)
        ],
        columns=["place", "level", "degeneracy", "converged"],
    )
    with _drawing(axes) as (figure, axes):
        for count in sorted(set(multiplets["degeneracy"])):
            own, style = multiplets[multiplets["degeneracy"] == count], (count - 1) % len(SERIES)
            colour, marker = SERIES[style], MARKERS[style]
            sure, doubtful = own[own["converged"]], own[~own["converged"]]
            axes.plot(sure["place"], sure["level"], marker, color=colour, ms=4, label=str(count))
            axes.plot(doubtful["place"], doubtful["level"], marker, color=colour, ms=4, mfc="white")
        axes.set(xlabel=symbol(swept[0]), ylabel=r"entanglement spectrum $-\ln \Lambda^2$")
        axes.set_title(plain(table.attrs["outline"]["title"]), loc="left")
        if len(multiplets):
            axes.legend(title="degeneracy", loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _multiplets(spectrum: Array, levels: int) -> Iterator[tuple[float, int]]:
    starts = np.flatnonzero(np.diff(spectrum, prepend=-inf) > _DEGENERATE)
    for start, multiplet in zip(starts, np.split(spectrum, starts[1:]), strict=True):
        if start < levels:
            yield float(multiplet.mean()), len(multiplet)


def plot_correlations(
    state: MPS | GroundState[MPS],
    first: Operators,
    second: Operators,
    distance: int | None = None,
    *,
    start: int | None = None,
    connected: bool = True,
    scale: str | None = None,
    axes: Axes | None = None,
) -> Figure:
    """Plot the size of ⟨A_i B_{i+r}⟩ against r, with a marker for each sign, and ξ.

    - `state`: a state, or the result of `ground_state`.
    - `first`, `second`, `start`, `connected`: as for `correlation_function`.
    - `distance`: the largest r. By default it is six correlation lengths, from 12 to 300 sites, or
      half of an open chain.
    - `scale`: "log" or "log-log". By default it is log-log if ξ is over 30 sites, or if the decay
      is straighter so.
    - `axes`: where to draw, in place of a new figure.

    Returns the figure.
    """
    state = checked_state(state.state if isinstance(state, GroundState) else state)
    distances = _distances(state, first, distance)
    values = correlation_function(
        state, first, second, distances, start, flag("connected", connected)
    )
    shown = abs(values) > _ROUNDING
    if not shown.any():
        raise InputError("this correlation is zero at every distance, so it has no logarithm")
    distances, values = distances[shown], values[shown]
    scale = choose(
        "scale", scale or _suitable_scale(state, distances, abs(values)), ["log", "log-log"]
    )
    is_real = abs(values.imag).max() <= _REAL * abs(values).max()
    signs = {"positive": values.real > 0, "negative": values.real <= 0}
    with _drawing(axes) as (figure, axes):
        axes.plot(distances, abs(values), color=COLOURS["unresolved"], marker="")
        groups = signs if is_real else {"complex": np.ones(len(values), bool)}
        for (label, own), colour, marker in zip(groups.items(), SERIES, MARKERS, strict=False):
            if own.any():
                axes.plot(distances[own], abs(values[own]), marker, color=colour, label=label)
        axes.set(xscale="linear" if scale == "log" else "log", yscale="log")
        if isinstance(state, InfiniteMPS):
            _show_length(axes, state, distances, abs(values), scale == "log" and connected)
        if scale == "log":
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        a, b = (
            plain(each) if isinstance(each, str) else letter
            for each, letter in ((first, "A"), (second, "B"))
        )
        axes.set(xlabel="distance r", ylabel=f"|⟨{a}(0) {b}(r)⟩|" + ", connected" * connected)
        axes.legend()
    return figure


def _distances(state: MPS, first: Operators, farthest: int | None) -> Array:
    nearest = operator_length(first, state)
    if farthest is None:
        if isinstance(state, InfiniteMPS):
            reach = np.clip(_DECAYS * state.correlation_length(ROUGHLY), *_DISTANCES)
            farthest = nearest + ceil(reach) - 1
        else:
            farthest = max(nearest, len(state.tensors) // 2)
    return np.arange(nearest, whole_number("distance", farthest, nearest, MAX_LENGTH) + 1)


def _suitable_scale(state: MPS, distances: Array, sizes: Array) -> str:
    """Straightness is judged on the upper envelope, since an oscillation dips to zero."""
    if isinstance(state, InfiniteMPS) and _POWER_LAW < state.correlation_length(ROUGHLY) < inf:
        return "log-log"
    logs = np.log(np.maximum.accumulate(sizes[::-1])[::-1])

    def misfit(places: Array) -> float:
        line = np.transpose([places, np.ones(len(places))])
        return float(np.linalg.norm(line @ np.linalg.lstsq(line, logs)[0] - logs))

    return "log-log" if misfit(np.log(distances)) + _REAL < misfit(distances) else "log"


def _show_length(
    axes: Axes, state: InfiniteMPS, distances: Array, sizes: Array, as_decay: bool
) -> None:
    """As the slope exp(−r/ξ), or else as the place where the tensors cut a power law off."""
    length = extrapolated_length(state)
    if not 0 < length.value < inf:
        return
    limits = {"xlim": axes.get_xlim(), "ylim": axes.get_ylim()}
    words = rf"$\xi$ = {with_uncertainty(length.value, length.error)}"
    if as_decay:
        height = (np.log(sizes) + distances / length.value)[len(sizes) // 2 :].max()  # at the tail
        decay = np.exp(height - distances / length.value)
        axes.plot(distances, decay, **EXACT, label=rf"$e^{{-r/\xi}}$, {words}")
    else:
        axes.axvline(length.value, **EXACT, label=words)
    axes.set(**limits)


def plot_scaling(phase: Phase, *, axes: Axes | None = None) -> Figure:
    """Plot the entropy against ln ξ for each χ, with the fit S = (c/6) ln ξ + constant.

    - `phase`: a gapless one, from `identify`.
    - `axes`: where to draw, in place of a new figure.

    Returns the figure. Its band spans the slopes within the error of c. The law is that of
    Pollmann, Mukerjee, Turner and Moore (arXiv:0812.2903).
    """
    instance(Phase, phase, ": pass the result of identify")
    if phase.central_charge is None or not phase.scaling:
        raise InputError(f"the phase {phase.name!r} has no central charge, and so no scaling")
    bonds, lengths, entropies = np.transpose(phase.scaling)
    charge, error, logs = phase.central_charge, phase.central_charge_error or 0.0, np.log(lengths)
    # The fit weighs each state by χ², so its line passes through this mean.
    middle, height = np.average([logs, entropies], axis=1, weights=bonds**2)
    places = np.array([logs.min(), middle, logs.max()])
    low, line, high = (height + (charge + k * error) / 6 * (places - middle) for k in (-1, 0, 1))
    with _drawing(axes) as (figure, axes):
        axes.fill_between(places, low, high, color=COLOURS["unresolved"], linewidth=0)
        axes.plot(places, line, **EXACT, label=f"c = {with_uncertainty(charge, error)}")
        words = rf"$\chi$ = {bonds.min():.0f} to {bonds.max():.0f}"
        axes.plot(logs, entropies, "o", color=COLOURS["gapless"], markersize=4, label=words)
        axes.set(xlabel=r"$\ln \xi$", ylabel="entropy S")
        axes.set_title(plain(phase.name), loc="left")
        axes.legend()
    return figure


def plot_dispersion(
    found: GroundState[MPS],
    points: int = 21,
    *,
    domain_walls: bool = True,
    axes: Axes | None = None,
) -> Figure:
    """Plot the lowest excitation against momentum, across the state's Brillouin zone.

    - `found`, `domain_walls`: as for `dispersion`.
    - `points`: the number of momenta. Each is an eigenvalue problem, and can take a second.
    - `axes`: where to draw, in place of a new figure.

    Returns the figure.
    """
    state = instance(GroundState, found, ": pass the result of ground_state").state
    edge = pi / state.period() if isinstance(state, InfiniteMPS) else pi
    momenta = np.linspace(-edge, edge, whole_number("points", points, 2, _MOST_MOMENTA))
    energies = dispersion(found, momenta, domain_walls=domain_walls)
    with _drawing(axes) as (figure, axes):
        axes.plot(momenta / pi, energies, markerfacecolor=None if found.converged else "white")
        axes.set(xlabel=r"momentum $k/\pi$", ylabel="energy of the lowest excitation")
        axes.update_datalim([(0, 0)])  # so that the gap shows
        axes.autoscale_view()
    return figure


@contextmanager
def _drawing(axes: Axes | None) -> Iterator[tuple[Figure, Axes]]:
    with figure_style():
        axes = Figure(_SIZE).subplots() if axes is None else instance(Axes, axes)
        yield instance(Figure, axes.get_figure(root=True)), axes
