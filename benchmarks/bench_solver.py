"""`ground_state` against plain TeNPy iDMRG, on random cluster-Ising points with ξ ≤ 10."""

import logging
import warnings

import numpy as np
from tenpy.algorithms import dmrg
from tenpy.models.lattice import Chain
from tenpy.models.model import CouplingModel, MPOModel
from tenpy.networks.mps import MPS
from tenpy.networks.site import SpinHalfSite

import mpsqcnn as mq
from measure import fermions, once, report

POINTS = 40


def plain_tenpy(terms):
    lattice = Chain(2, SpinHalfSite(conserve=None), bc="periodic", bc_MPS="infinite")
    couplings = CouplingModel(lattice)
    for string, value in terms.items():
        operators = [(f"Sigma{letter.lower()}", k, 0) for k, letter in enumerate(string)]
        if len(string) == 1:
            couplings.add_onsite(value, 0, operators[0][0])
        else:
            couplings.add_multi_coupling(value, operators)
    psi = MPS.from_lat_product_state(lattice, [["up"]])
    options = {"mixer": True, "max_E_err": 1e-8, "trunc_params": {"chi_max": 64, "svd_min": 1e-5}}
    energy = dmrg.TwoSiteDMRGEngine(psi, MPOModel(lattice, couplings.calc_H_MPO()), options).run()[
        0
    ]
    return energy, psi


def ours(terms):
    found = mq.ground_state(mq.Hamiltonian(terms))
    return found.energy, found.state


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    drawn = 4 * np.random.default_rng(2027).dirichlet([1, 1, 1], 2 * POINTS)
    points = [
        fermions.cluster_ising_terms(*p) for p in drawn if fermions.cluster_ising_length(*p) <= 10
    ][:POINTS]
    exact = [fermions.FreeChain(terms, 1024) for terms in points]
    rows = []
    for name, solve, convert in (
        ("plain TeNPy", plain_tenpy, mq.from_tenpy),
        ("mpsqcnn", ours, lambda s: s),
    ):
        solve(fermions.cluster_ising_terms(0.1, 0.2, 3))
        times, results = zip(
            *(once(lambda t=terms, s=solve: s(t)) for terms in points), strict=True
        )
        errors = [
            (
                abs(energy - f.energy),
                abs(
                    fermions.symmetrised(convert(state).density_matrix(6)) - f.density_matrix(6)
                ).max(),
            )
            for (energy, state), f in zip(results, exact, strict=True)
        ]
        worst = dict(
            zip(("worst energy error", "worst ρ error"), np.max(errors, axis=0), strict=True)
        )
        rows.append(
            {
                "solver": name,
                "points": len(points),
                "total s": sum(times),
                "median s": np.median(times),
                **worst,
            }
        )
    report("solver", [row | {"speed-up": rows[0]["total s"] / row["total s"]} for row in rows])
