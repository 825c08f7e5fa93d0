import numpy as np
import pytest
from scipy.stats import unitary_group

import mpsqcnn as mq
from mpsqcnn.groundstate.problem import prepared
from mpsqcnn.phases.branch import canonical_branch
from mpsqcnn.phases.operations import Operations, image

TURN = unitary_group.rvs(2, random_state=3)
TURNED = {
    name: TURN @ np.array(matrix) @ TURN.conj().T
    for name, matrix in {"A": [[1, 0], [0, -1]], "B": [[0, 1], [1, 0]]}.items()
}
ORDERS = {
    "ferromagnet": mq.Hamiltonian({"ZZ": -1, "X": -0.3}),
    "turned": mq.Hamiltonian({"AA": 1, "B": -0.3}, operators=TURNED),
    "antiphase": mq.Hamiltonian({"ZZ": -1, "ZIZ": 0.8, "X": -0.1}),
    "dimers": mq.Hamiltonian({"S0.S1": 1, "S0.S2": 0.5}),
    "potts": mq.Hamiltonian({"Z0 Zhc1 + h.c.": -1, "X + h.c.": -0.2}, sites="clock-3"),
}


def views(state):
    return state.local_views(2, range(4))


def with_parent(state, parent):
    state.parent = parent
    return state


@pytest.mark.parametrize("name", ORDERS)
def test_every_branch_leads_to_one(name):
    state = mq.ground_state(ORDERS[name]).state
    chosen, group = canonical_branch(state), Operations(state.parent, state.cell)
    branches = [image(state, motion) for motion in group.motions]
    branches += [state.transformed(element) for element in group.elements]
    assert max(abs(views(branch) - views(chosen)).max() for branch in branches) > 0.1
    for branch in branches:
        other = canonical_branch(with_parent(branch, state.parent))
        assert abs(views(other) - views(chosen)).max() < 1e-4
    assert canonical_branch(chosen) is chosen
    assert (chosen.parent, chosen.origin) == (state.parent, state.origin)
    assert chosen.accuracy == state.accuracy
    assert mq.identify(chosen).name == mq.identify(state).name


@pytest.mark.parametrize(("coupling", "solver"), [(-1, {}), (1, {}), (1, {"length": 40})])
def test_site_0_points_up_along_a_sweep(coupling, solver):
    fields = np.array([0.1, 0.2, 0.3, 0.4])
    study = {
        "terms": {"ZZ": coupling, "X": "-h"}, "parameters": {"h": fields}, "networks": [],
        "measurements": {"z": "expectation_value(Z, 20)"}, "solver": solver,
    }  # fmt: skip
    found = mq.sweep(study, workers=1)["z"].to_numpy()
    assert found == pytest.approx((1 - fields**2) ** (1 / 8), abs=1e-4)


def test_a_symmetric_state_is_left_alone():
    state = mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": -3})).state
    assert canonical_branch(state) is state


@pytest.mark.parametrize("spinor", [[0, 1], [1, 1], [0.3, 0.5 - 0.8j]])
def test_an_isotropic_ferromagnet_is_turned_to_z(spinor):
    parent = mq.Hamiltonian({"S0.S1": -1}).leading_terms
    state = with_parent(mq.InfiniteMPS([np.reshape(spinor, (1, 2, 1))]), parent)
    assert canonical_branch(state, converged=False) is state
    upright = canonical_branch(state)
    assert [mq.expectation_value(upright, name) for name in "XYZ"] == pytest.approx(
        [0, 0, 1], abs=1e-6
    )


@pytest.mark.parametrize("terms", [{"ZZ": 1, "XX": 0.1, "YY": 0.1}, {"S0.S1": 1}])
def test_a_fixed_magnetisation_is_kept(terms):
    hamiltonian = mq.Hamiltonian(terms)
    sector = prepared(hamiltonian, {"magnetisation": -1 / 6}).sector
    state = mq.InfiniteMPS([np.eye(2)[k].reshape(1, 2, 1) for k in (1, 1, 0)])
    chosen = canonical_branch(with_parent(state, hamiltonian.leading_terms), True, sector)
    assert [mq.expectation_value(chosen, "Z", k) for k in range(3)] == pytest.approx([1, -1, -1])
