"""`ground_state`, checks included, against stock TeNPy with conserved charges and a ramp of χ.

Two more tables time each piece of our own numerics against the library's that it replaces.
"""

import logging
import warnings

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigs, eigsh, gmres
from tenpy.algorithms import dmrg
from tenpy.models.hubbard import FermiHubbardChain
from tenpy.models.spins import SpinChain, SpinModel
from tenpy.networks.mps import MPS

import mpsqcnn as mq
from measure import once, random_state, report, seconds
from mpsqcnn.groundstate.blocks import krylov
from mpsqcnn.states.transfer import leftward_map


def boundary(length, cell=2):
    return {"L": length or cell, "bc_MPS": "finite" if length else "infinite"}


def spins(spin, delta, d, length=None):
    terms = {"SxSx": 1, "SySy": 1, "SzSz": delta} | ({"Sz^2": d} if d else {})
    model = SpinChain({"S": spin, "Jz": delta, "D": d, "conserve": "Sz", **boundary(length)})
    return mq.Hamiltonian(terms, spin), {"length": length}, model, ["up", "down"]


def ladder(rung):
    class Ladder(SpinModel):
        def init_terms(self, _):
            for first, second, step in self.lat.pairs["nearest_neighbors"]:
                strength = 1 if first == second else rung
                self.add_coupling(strength / 2, first, "Sp", second, "Sm", step, plus_hc=True)
                self.add_coupling(strength, first, "Sz", second, "Sz", step)

    model = Ladder({"lattice": "Ladder", "conserve": "Sz", **boundary(None, 1)})
    return mq.model("ladder", j_rung=rung), {}, model, ["up", "down"]


def hubbard(u, hopping=(1, 1)):
    terms = {
        "Cdu0 Cu1 + h.c.": -np.array(hopping),
        "Cdd0 Cd1 + h.c.": -np.array(hopping),
        "NuNd": u,
    }
    model = FermiHubbardChain({"U": u, "t": np.array(hopping), **boundary(None)})
    options = {"filling": 1, "max_correlation_length": 1e4}
    return mq.Hamiltonian(terms, sites="spinful-fermion"), options, model, ["up", "down"]


PATIENCE = 40  # seconds, after which TeNPy is stopped at its next check
# Each with its svd_min, and its limit on χ
CASES = {
    "spin 1, Δ = 0.9, D = 0.1": (lambda: spins(1, 0.9, 0.1), 1e-5, 512),
    "spin 1, Δ = 1.05, D = −0.05": (lambda: spins(1, 1.05, -0.05), 1e-7, 512),
    "spin 1 near Néel, Δ = 1.15": (lambda: spins(1, 1.15, 0), 1e-6, 512),
    "spin 1 near large D, D = 0.72": (lambda: spins(1, 1, 0.72), 1e-5, 512),
    "spin 1 near XY, Δ = 0.6": (lambda: spins(1, 0.6, 0), 1e-6, 512),
    "ladder, rungs 0.7": (lambda: ladder(0.7), 1e-6, 512),
    "Hubbard, U = 6": (lambda: hubbard(6), 1e-7, 200),
    "spin 2, D = −0.002": (lambda: spins(2, 1, -0.002), 1e-5, 400),
    "dimerised Hubbard, U = 3": (lambda: hubbard(3, (1, 0.75)), 1e-6, 400),
    "open spin ½, Δ = 0.8, 100 sites": (lambda: spins(0.5, 0.8, 0, 100), 1e-6, 512),
    "open spin 1, D = 0.2, 100 sites": (lambda: spins(1, 1, 0.2, 100), 1e-5, 512),
    "open spin 1, Δ = 0.8, 100 sites": (lambda: spins(1, 0.8, 0, 100), 1e-6, 512),
}


def stock_tenpy(model, pattern, svd_min, chi_max):
    lattice, finite = model.lat, model.lat.bc_MPS == "finite"
    start = np.resize(pattern, lattice.N_sites)
    psi = MPS.from_product_state(
        lattice.mps_sites(), start, lattice.bc_MPS, unit_cell_width=lattice.mps_unit_cell_width
    )
    stage = 2 if finite else 10  # sweeps
    options = {
        "mixer": True,
        "mixer_params": {"disable_after": stage},
        "chi_list": {0: 32, stage: 64, 2 * stage: chi_max},
        "chi_list_reactivates_mixer": False,
        "combine": True,
        "max_hours": PATIENCE / 3600,
        "max_E_err": 1e-10,
        "max_S_err": 1e-4,
        "trunc_params": {"svd_min": svd_min},
    }
    dmrg.TwoSiteDMRGEngine(psi, model, options).run()
    return psi


def against_tenpy(name):
    build, svd_min, chi_max = CASES[name]
    hamiltonian, options, model, pattern = build()
    theirs, psi = once(lambda: stock_tenpy(model, pattern, svd_min, chi_max))
    energy = model.H_MPO.expectation_value(psi).real / (psi.L if psi.finite else 1)
    ours, found = once(
        lambda: mq.ground_state(hamiltonian, svd_min=svd_min, chi_max=chi_max, **options)
    )
    row = {"chain": name, "TeNPy's χ": max(psi.chi), "our χ": found.state.chi}
    row |= {
        "our energy less TeNPy's": found.energy - energy,
        "stopped": theirs > PATIENCE,
        "TeNPy, s": theirs,
        "ours, s": ours,
    }
    print(name, f"{theirs:.1f} s against {ours:.1f} s", found.reason, flush=True)
    return row


def own_update(name):
    """The same starts, sweeps and checks, on TeNPy's tensors and on packed blocks."""
    build, svd_min, _ = CASES[name]
    hamiltonian, options, *_ = build()
    row = {"chain": name}
    for column, algorithm in {"TeNPy's tensors": "tenpy", "packed blocks": "dmrg"}.items():
        time, found = once(
            lambda a=algorithm: mq.ground_state(
                hamiltonian, svd_min=svd_min, algorithm=a, **options
            )
        )
        row |= {f"{column}, s a sweep": time / found.sweeps}
    return row


def own_krylov(chi):
    """On a transfer matrix, each to the accuracy that an iteration of VUMPS asks for."""
    state = random_state(chi, 1)
    transfer, size = leftward_map(state.tensors, state.tensors), chi**2
    source = np.random.default_rng(0).normal(size=(size, 2)) @ [1, 1j]
    hermitian = np.diag(np.linspace(-2, 2, chi)).astype(complex)

    def series(x):
        return x - 0.9 * transfer(x.reshape(chi, chi)).ravel()

    def local(x):
        return (hermitian @ x.reshape(chi, chi) + x.reshape(chi, chi) @ hermitian).ravel()

    def operator(function):
        return LinearOperator((size, size), function, dtype=complex)

    guess, tolerance = np.eye(size)[0] + 1e-3 * source / chi, 1e-2 * np.linalg.norm(source)
    pairs = {
        "GMRES": (
            lambda: gmres(operator(series), source, rtol=1e-2),
            lambda: krylov.solution(series, source, tolerance),
        ),
        "Lanczos": (
            lambda: eigsh(operator(local), 1, which="SA", v0=guess, tol=1e-4),
            lambda: krylov.lowest_eigenpair(local, guess, 10, 0),
        ),
        "Arnoldi": (
            lambda: eigs(operator(series), 1, v0=source, tol=1e-2),
            lambda: krylov.largest_eigenvalue(series, source, 24),
        ),
    }
    return [
        {
            "solver": name,
            "χ": chi,
            "SciPy, µs": 1e6 * seconds(a, 0.2),
            "ours, µs": 1e6 * seconds(b, 0.2),
        }
        for name, (a, b) in pairs.items()
    ]


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    mq.ground_state(mq.model("haldane", d=0), svd_min=1e-4)  # loads the kernels
    report("krylov", [row for chi in (8, 32) for row in own_krylov(chi)])
    report("update", [own_update(name) for name in list(CASES)[1::8]])
    rows = [against_tenpy(name) for name in CASES]
    others = [row for row in rows if not row["stopped"]]
    for name, group in {"all": list(rows), "all that TeNPy finished": others}.items():
        rows.append(
            {"chain": name} | {c: sum(r[c] for r in group) for c in ("TeNPy, s", "ours, s")}
        )
    report("charges", [row | {"speed-up": row["TeNPy, s"] / row["ours, s"]} for row in rows])
