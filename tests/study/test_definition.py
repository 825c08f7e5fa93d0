from pathlib import Path

import numpy as np
import pytest

import mpsqcnn as mq
from mpsqcnn.operators.models import MODELS
from mpsqcnn.study.definition import Study

EXAMPLES = Path(__file__).parents[2] / "dmrg"
ISING = {"terms": {"ZZ": "lam - 1", "X": "-lam"}, "parameters": {"lam": [0.2, 0.8]}}


@pytest.mark.parametrize("name", MODELS)
def test_each_model_has_a_study_file_that_loads(name):
    assert len(Study(EXAMPLES / f"{name}.toml").grid.points) > 10


def test_a_file_may_be_saved_and_typed_in_other_ways(tmp_path):
    text = '\ufeffSymmetry = " Time-Reversal "\r\n[TERMS]\r\n"z z" = " LAM-1 "\r\nx = ["-Lam"]\r\n'
    (tmp_path / "a.toml").write_text(
        text + "[Parameters]\r\nlam = [0.8, 0.2]\r\n", "utf-8", newline=""
    )
    assert repr(Study(tmp_path / "a.toml").hamiltonians) == repr(Study(ISING).hamiltonians)
    (tmp_path / "a.toml").write_text(text, "utf-16")
    with pytest.raises(mq.InputError, match="not UTF-8"):
        Study(tmp_path / "a.toml")


def test_derived_parameters_and_model_functions():
    parameters = {"g_zxz": 1, "g_zz": "3 * cos(pi * t)**2", "g_x": "3 - g_zz", "t": [0, 0.5]}
    built = Study({"model": "cluster-ising", "parameters": parameters}).hamiltonians
    assert repr(built[0,]) == repr(mq.model("cluster-ising", g_zxz=1, g_zz=3, g_x=0)).replace(
        "-0,", "-0.0,"
    )
    own = Study({"model": lambda lam: mq.model("h1", lam=lam), "parameters": {"lam": [0.25]}})
    assert repr(own.hamiltonians[0.25,]) == repr(mq.model("h1", lam=0.25))


def test_known_transitions_are_drawn_only_where_they_hold():
    assert Study({"model": "h4"}).known_transitions == [0.329247, 0.670753]
    assert Study({"model": "h4", "parameters": {"delta": 2}}).known_transitions == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"netwroks": []}, "unknown key 'netwroks': did you mean 'networks'"),
        ({"solver": {"chimax": 8}}, "solver: unknown key 'chimax': did you mean 'chi_max'"),
        ({"solver": {"chi_max": "many"}}, "solver.chi_max: input should be a valid integer"),
        ({"solver": {"chi_max": 10**5}}, "from 1 to 1024"),
        ({"model": "h1"}, "not both"),
        ({"terms": {"ZZ": "1 - lma"}}, "did you mean 'lam'"),
        ({"terms": {"ZZ": "2 lam"}}, r"cannot read the formula '2 lam'.*product needs its \*"),
        ({"refine": True}, "refine: a number is needed, not true"),
        ({"known_transitions": [True]}, "a number is needed"),
        ({"solver": {"chi_max": True}}, "a number is needed"),
        ({"evaluation": {"readout": False}}, "a number is needed"),
        ({"parameters": {"lam": {"start": 0, "stop": 1, "points": True}}}, "a number is needed"),
        ({"parameters": {"lam": {"start": 0, "stop": 1, "step": 1e-9}}}, "number of steps"),
        ({"parameters": {"lam": {"start": 0, "stop": 1, "step": 1, "points": 2}}}, "not both"),
        ({"measurements": ["correlation_function(Z, Z, 2, connected=maybe)"]}, "true or false"),
        ({"measurements": ["entanglement_spectrum(true)"]}, "whole number"),
        ({"measurements": ["ti_order(length=8, length=4)"]}, "given twice"),
        ({"measurements": {"a": "entropy", "a:imag": "entropy"}}, "cannot be named 'a:imag'"),
        ({"terms": {"ZZ": "p_SB"}, "parameters": {"p_SB": [1]}}, "cannot be named 'p_SB'"),
        ({"terms": {"ZZ": "after"}, "parameters": {"after": [1]}, "refine": 1}, "transitions.csv"),
        ({"terms": {"ZZ": "0,5 * lam"}}, "decimal point"),
        ({"terms": {"ZZ": "__import__('os').getcwd()"}}, "cannot read the formula"),
        ({"terms": {"ZZ": "lam * 9**9**9"}}, "fails"),
        ({"terms": {"ZZ": 1}}, "no term uses the parameter 'lam'"),
        ({"terms": {"ZQ": "lam"}}, "unknown operator 'Q'"),
        (
            {"terms": {"ZZ": 1, "Z": "lam - 0.2"}, "symmetry": "time-reversal"},
            "at lam = 0.8, the term 'Z' breaks the symmetry 'time-reversal'",
        ),
        (
            {"terms": {"Y": "lam"}, "symmetry": "time-reversal", "networks": "z2xz2t-4"},
            "'Y' breaks.*z2xz2t-4",
        ),
        ({"parameters": {"lam": 0.5}}, "one or two parameters"),
        ({"parameters": {"lam": {"start": 0, "stop": 1, "points": 10**12}}}, "from 1 to 100000"),
        ({"parameters": {"lam": {"start": 0, "end": 1}}}, "unknown key 'end'"),
        ({"measurements": ["ti_ordre(8)"]}, "did you mean 'ti_order'"),
        ({"measurements": ["ti_order(10)"]}, "take 8 or 12"),
        ({"measurements": ["string_order(Z)"]}, "missing a required argument"),
        ({"measurements": {"energy": "entropy"}}, "cannot be named 'energy'"),
        ({"parameters": {"lam": [0, 1], "refine": 0.01}}, "'refine' stands under .parameters."),
        ({"terms": {"ZZ": "lam", "measurements": ["entropy"]}}, "above the first"),
        ({"networks": ["time-reversal-9"]}, "unknown network"),
    ],
)
def test_bad_studies_are_refused_before_anything_runs(changes, cause, tmp_path):
    with pytest.raises(mq.InputError, match=cause):
        mq.sweep(ISING | changes, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["lam", "energy", "phase", "entropy"])
def test_a_network_cannot_take_another_columns_name(name, tmp_path):
    mq.cluster_qcnn(0).save(tmp_path / f"{name}.npz")
    with pytest.raises(mq.InputError, match=f"cannot be named '{name}'"):
        Study(ISING | {"networks": [tmp_path / f"{name}.npz"]})


@pytest.mark.parametrize("name", ["µ", "μ", "ϕ", "φ"])
def test_numbers_as_people_type_them(name):
    terms = {"SzSz": f"−{name}^2", "Sx": f"2 × {name}²"}
    span = {"start": 0, "stop": "π/2", "step": "pi/4"}
    study = Study({"terms": terms, "spin": "1/2", "parameters": {name: span}})
    assert np.ravel(study.grid.points) == pytest.approx([0, np.pi / 4, np.pi / 2])
    last = study.hamiltonians[study.grid.points[-1]]
    assert [t.coefficients[0] for t in last.terms] == pytest.approx([-(np.pi**2) / 4, np.pi**2 / 2])


def test_steps_end_on_the_stop_or_before_it():
    for start, stop, count in ((0, 0.3, 4), (0.3, 0, 4), (0, 0.35, 4), (1, 1, 1)):
        span = {"start": start, "stop": stop, "step": 0.1}
        assert len(Study(ISING | {"parameters": {"lam": span}}).grid.points) == count


@pytest.mark.parametrize(("word", "value"), [("no", 1), ("Off", 1), ("yes", 0), ("true", 0)])
def test_yes_and_no(word, value):
    study = Study(ISING | {"measurements": {"c": f"correlation_function(Z,Z,2,connected={word})"}})
    assert study.columns["c"](mq.fixed_point("up"))[""] == pytest.approx(value)
