"""Fig. S10: the Heisenberg detour has no transition, and the direct path has one."""

import mpsqcnn as mq
from common import figure, legend, save, sweep

canvas, axes = figure(7.4, 3, "ab")
tables = {}
for name in ("heisenberg-detour", "alternating-heisenberg"):
    line = {"lam": {"start": 0, "stop": 1, "points": 21}}
    tables[name] = sweep(name, parameters=line, solver={"svd_min": 1e-4})
    mq.draw_panel(axes["a"], tables[name], "correlation_length")
    # Below 1/2, an open chain has free spins at its ends. The two halves mirror each other.
    half, chain = {"lam": {"start": 0.5, "stop": 1, "points": 11}}, {"length": 40, "excitations": 1}
    gaps = tables[f"{name}, 40 sites"] = sweep(
        name, parameters=half, solver=chain | {"svd_min": 1e-4}
    )
    axes["b"].plot(gaps["lam"], gaps["gap"], label=name)
axes["a"].set(ylim=(0, 6))
axes["b"].set(xlabel=r"$\lambda$", ylabel="gap of an open chain of 40 sites", ylim=(0, None))
legend(canvas, axes["b"])
save(__file__, canvas, **tables)
