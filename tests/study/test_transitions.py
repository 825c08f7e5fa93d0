import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba

import mpsqcnn as mq
from free_fermions import cluster_ising_phase
from mpsqcnn.boundaries import crossing
from mpsqcnn.boundaries.result import Doubt, Located
from mpsqcnn.plotting.style import COLOURS
from mpsqcnn.study.refinement import refine
from mpsqcnn.study.searches import Row, Segment
from mpsqcnn.study.tracing import traced

slow = pytest.mark.slow


def transitions(terms, grid, tolerance, out=None, **more):
    study = {"terms": terms, "parameters": {"x": grid}, "refine": tolerance, "networks": []}
    return mq.sweep(study | more, out, workers=1).attrs["transitions"]


@pytest.mark.parametrize(
    ("terms", "grid", "exact", "charge"),
    [
        ({"ZZ": -30, "X": "-30 * x"}, [0.4, 1.59], 1, 0.5),
        ({"XX": -1, "YY": "-x", "Z": -0.4}, [0.55, 1.3], 1, 1),
        pytest.param({"ZXZ": 1, "Y": "-x"}, [0.5, 1.4], 1, 1, marks=slow),
    ],
    ids=["ising", "xy", "cluster"],
)
def test_a_continuous_transition_with_its_central_charge(terms, grid, exact, charge):
    (found,) = transitions(terms, grid, 2e-3)
    assert abs(found["x"] - exact) <= found["uncertainty"] <= 2e-3
    assert found["kind"] == "continuous"
    assert abs(found["central_charge"] - charge) <= found["central_charge_error"] < 0.15


def test_the_haldane_transition():
    study = {"model": "haldane", "parameters": {"d": [0.2, 1.8]}, "refine": 0.01}
    (found,) = mq.sweep(study, workers=1).attrs["transitions"]
    assert abs(found["d"] - 0.96847) <= min(found["uncertainty"], 0.003)
    assert (found["name_before"], found["name_after"]) == ("Haldane", "trivial")


def test_a_first_order_line_between_like_names_ends_in_a_crossover(tmp_path, monkeypatch):
    terms = {"ZZ": -1, "X": -0.7, "Z": "0.1 - x"}
    (found,) = transitions(terms, [-0.3, 0, 0.37], 1e-6, tmp_path)
    assert abs(found["x"] - 0.1) <= found["uncertainty"] <= 1e-6
    assert (found["before"], found["after"], found["kind"]) == ("trivial", "trivial", "first-order")
    assert not transitions(terms | {"X": -1.5}, [-0.3, 0, 0.37], 1e-6)

    monkeypatch.delattr(crossing, "transition")  # a second run takes it from the store
    assert transitions(terms, [-0.3, 0, 0.37], 1e-6, tmp_path)[0]["x"] == found["x"]


def test_a_row_exactly_at_a_first_order_transition_is_no_phase():
    (found,) = transitions({"ZZ": -1, "X": -0.5, "Z": "-x"}, [-0.2, 0, 0.3], 1e-5)
    assert (found["before"], found["after"], found["kind"]) == ("trivial", "trivial", "first-order")
    assert abs(found["x"]) <= found["uncertainty"]


def test_a_phase_that_the_grid_missed():
    first, second = transitions({"ZXZ": 1.4, "ZZ": "x - 2.6", "X": "-x"}, [0, 2], 0.05)
    assert (first["before"], first["after"], second["after"]) == ("SB", "SPT", "trivial")
    assert abs(first["x"] - 0.6) <= first["uncertainty"]
    assert abs(second["x"] - 1.4) <= second["uncertainty"]


def test_saturation_closes_the_gap_linearly():
    (found,) = transitions({"XX": 1, "YY": 1, "Z": "-x"}, [0, 2.9], 1e-3)
    assert (found["before"], found["kind"]) == ("gapless", "continuous")
    assert abs(found["x"] - 2) <= found["uncertainty"] < 1e-3


@slow
def test_the_xxz_chain_has_a_first_order_and_a_bkt_point():
    first, last = transitions({"XX": 1, "YY": 1, "ZZ": "x"}, [-1.6, 0, 2.2], 1e-5)
    assert (first["kind"], last["kind"]) == ("first-order", "BKT")
    assert abs(first["x"] + 1) <= first["uncertainty"] < 1e-5
    assert abs(last["x"] - 1) <= last["uncertainty"] < 0.3


@slow
def test_the_floating_phase_between_two_points():
    first, last = transitions({"ZZ": -1, "ZIZ": 0.8, "X": "-x"}, [0.25, 0.7], 0.01)
    assert first["name_after"] == last["name_before"] == "incommensurate, c = 1"
    assert first["x"] == pytest.approx(0.32, abs=0.03)
    assert abs(last["x"] - 0.48) <= last["uncertainty"] + 0.03


def test_an_open_chain_is_bisected():
    (found,) = transitions({"ZZ": -1, "X": "-x"}, [0.2, 2.6], 0.4, solver={"length": 40})
    assert abs(found["x"] - 1) <= found["uncertainty"]
    assert found["kind"] == "unresolved"


def test_regions_are_filled_up_to_their_boundaries(tmp_path):
    parameters = {"a": [0.2, 0.7], "b": [0.3, 2.5]}
    study = {"terms": {"ZXZ": "a", "ZZ": "-b", "X": -1}, "parameters": parameters, "refine": 0.05}
    mq.sweep(study, tmp_path, workers=1)
    found = pd.read_csv(tmp_path / "transitions.csv")
    assert (abs(found["b"] - found["a"] - 1) <= 2 * found["uncertainty"]).all()
    assert set(found["boundary"]) == {1}
    vote, phase = (axes for axes in mq.plot(tmp_path).axes if axes.get_xlabel())
    assert len(vote.lines) == 1
    cells = phase.collections[0]
    for a, b in np.random.default_rng(0).uniform((0.2, 0.3), (0.7, 2.5), (30, 2)):
        (cell,) = (k for k, path in enumerate(cells.get_paths()) if path.contains_point((a, b)))
        expected = to_rgba(COLOURS[cluster_ising_phase(a, b, 1)])
        assert tuple(cells.get_facecolor()[cell]) == expected or abs(b - a - 1) < 0.02


def disc(requests):
    """Stands in for the solver, with one phase inside the unit circle."""

    def answer(request):
        if not isinstance(request, Segment):
            name = "SB" if np.hypot(*request) < 1 else "trivial"
            return Row(request, name, name, True, True)
        start, way = np.array(request.start), np.subtract(request.end, request.start)
        roots = np.roots([way @ way, 2 * start @ way, start @ start - 1])
        inside = [root.real for root in roots if not root.imag and 0 < root.real < 1]
        return Located(inside[0], 1e-6, "continuous", "") if inside else Doubt()

    return list(map(answer, requests))


def test_tracing_spends_points_where_a_boundary_bends():
    axis = np.linspace(0.05, 1.55, 4).tolist()
    rows = [disc([(x, y) for x in axis]) for y in axis]
    found = refine([*rows, *zip(*rows, strict=True)], lambda *_: 0, 2e-3, disc)
    (boundary,) = traced(found, np.array([0.5, 0.5]), 2e-3, disc)
    points = np.array([each.point for each in boundary])
    assert len(found) < len(points) < 20
    assert abs(np.sign(np.diff(np.arctan2(*points.T))).sum()) == len(points) - 1
    assert np.hypot(*((points[1:] + points[:-1]) / 2).T).min() > 1 - 4e-3
