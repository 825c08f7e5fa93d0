"""Train a network to tell the phases of a symmetry apart."""

import inspect
import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mpsqcnn._support.archive import is_archive
from mpsqcnn._support.errors import InputError, choose, flag, real_number, whole_number
from mpsqcnn._support.files import PathLike, check_target
from mpsqcnn._support.progress import progress_bar
from mpsqcnn._support.workers import Pool, worker_count
from mpsqcnn.circuits.catalogue import as_network
from mpsqcnn.circuits.layout import Layout
from mpsqcnn.circuits.network import QCNN, Provenance
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.training.classes import FixedPoints, training_classes
from mpsqcnn.training.descent import Problem
from mpsqcnn.training.noise import MAX_LAYERS, Noise
from mpsqcnn.training.schedules import (
    PRESETS,
    Choices,
    default_stages,
    paper_stage,
    polishing_stage,
)
from mpsqcnn.training.simulator import MAX_NOISY_QUBITS, Simulator
from mpsqcnn.training.successive_halving import SuccessiveHalving
from mpsqcnn.training.symmetry_file import read_symmetry_file

MAX_ROWS = 160  # the optimiser's covariance has (15·rows)² entries
_MEMORY = 8 * 2**30  # for all workers together, unless their number is given


def train(
    symmetry: str | Symmetry | PathLike = "time-reversal",
    qubits: int = 8,
    noise: int = 2,
    seed: int = 0,
    *,
    steps: int | None = None,
    batch: int | None = None,
    restarts: int | None = None,
    depth: int | None = None,
    uniform: bool = False,
    strength: float = 1.0,
    disordered: bool = False,
    product: bool = False,
    fixed_points: FixedPoints | None = None,
    start: QCNN | PathLike | None = None,
    polish: bool = False,
    sharpness: float | None = None,
    preset: str = "default",
    curriculum: bool = False,
    threshold: float = 1.0,
    out: PathLike | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> QCNN:
    """Minimise the cross entropy of softmax(C·p) on fixed points under symmetric noise.

    - `symmetry`: a name, a `Symmetry`, or a .toml file with generators and fixed points.
    - `noise`, `strength`, `disordered`: the layers of noise and their kind; see `Noise`.
    - `steps`: the updates that the winning run takes; `batch`: fresh samples in each.
    - `restarts`: random starts, run side by side; the best are continued.
    - `depth`, `uniform`: the ansatz. The depth is 3, or 5 if uniform.
    - `fixed_points`: 2 to 4 labels, each with a state, a name for `fixed_point`, or a list of
      them. The default is GHZ, |+…+⟩ and the cluster state. `product` trains on one branch of GHZ.
    - `start`: a network to continue from, grown to `qubits` if it is smaller. With `polish`, only
      the last, gentle stage is run, which keeps it in its local minimum.
    - `sharpness`: C in the last stage. A larger one buys accuracy with a smaller gap.
    - `curriculum`: train at 1, 2, … `noise` layers, and stop after the first whose test accuracy
      stays below `threshold`. `preset="paper"` takes all of the supplement's settings.
    - `out`: where to save the network. Until then a checkpoint lies beside it, from which a killed
      run resumes. An earlier network of that name moves to the folder `earlier` beside it.

    The result depends on the seed, but not on `workers` or on interruptions.
    """
    given = dict(locals())
    for name in ("product", "polish", "curriculum"):
        flag(name, given[name])
    if isinstance(symmetry, os.PathLike) or (
        isinstance(symmetry, str) and symmetry.lower().endswith(".toml")
    ):
        symmetry, in_file = read_symmetry_file(symmetry)
        fixed_points = fixed_points or in_file
    symmetry, preset = as_symmetry(symmetry), choose("preset", preset, PRESETS)
    seed = whole_number("seed", seed, 0, 2**63)
    threshold = real_number("threshold", threshold, 0, 1)
    for name, most in (("steps", 10**9), ("batch", 10**4), ("restarts", 1024)):
        if given[name] is not None:
            whole_number(name, given[name], 1, most)
    if sharpness is not None:
        real_number("sharpness", sharpness, 1, 1e4)
    target = Noise(whole_number("noise", noise, 0, MAX_LAYERS), strength, disordered)
    first = None if start is None else as_network(start)
    if polish and not first:
        raise InputError("polish needs a network to start from")
    if depth is None:
        depth = first.layout.depth if first else 5 if uniform else 3
    layout = Layout(qubits, depth, uniform)
    whole_number("qubits", qubits, 2, MAX_NOISY_QUBITS)
    if layout.rows > MAX_ROWS:
        raise InputError(
            f"training takes up to {MAX_ROWS} gates, but this layout has {layout.rows}"
        )
    initial = None if first is None else _fitted(first, layout).parameters
    if out is not None and check_target(out, is_archive).suffix.lower() != ".npz":
        raise InputError(f"a trained network is saved to a file that ends in .npz, not to {out}")
    classes = training_classes(symmetry, fixed_points, product)
    arena = Simulator(layout, classes.ensemble, target).bytes

    time_reversal = symmetry == as_symmetry("time-reversal")
    in_turn = curriculum or (preset == "paper" and time_reversal)
    rounds = []
    for layers in range(min(1, noise) if in_turn else noise, noise + 1):
        settings = (
            layout,
            replace(target, layers=layers),
            Choices(steps, batch, restarts, sharpness),
        )
        if preset == "paper":
            rounds.append([paper_stage(*settings, time_reversal)])
        elif polish:
            rounds.append([polishing_stage(*settings)])
        else:
            rounds.append(default_stages(*settings, from_scratch=not (first or rounds)))
    count = worker_count(workers, rounds[0][0].runs)
    if workers is None:
        count = min(count, _MEMORY // arena)

    problem = Problem(layout, classes.ensemble, seed)
    checkpoint = None if out is None else Path(out).with_suffix(".checkpoint.npz")
    halving = SuccessiveHalving(problem, rounds, initial, threshold, checkpoint)
    with (
        Pool(count) as pool,
        progress_bar("training", halving.work, progress) as report,
    ):
        parameters = halving.play(pool, report)
    curve = np.array(halving.progress.curve)
    own = {} if fixed_points is None else classes.states
    made = Provenance(_command(given), seed, int(curve[-1, 2]), curve, own)
    network = QCNN(layout, parameters, symmetry, classes.labels, made)
    if out and checkpoint:
        network.save(out)
        checkpoint.unlink()
    return network


def _fitted(network: QCNN, layout: Layout) -> QCNN:
    while network.qubits < layout.qubits:
        network = network.grow()
    if network.layout != layout:
        raise InputError(
            f"the starting network has {network.layout}, but training asks for {layout}"
        )
    return network


def _command(given: dict[str, Any]) -> str:
    """The command line with these settings. What only Python can pass is named in <>."""
    words = ["mpsqcnn", "train"]
    for name, parameter in inspect.signature(train).parameters.items():
        value = given[name]
        essential = name in ("symmetry", "qubits", "noise", "seed")
        if name in ("out", "workers", "progress"):
            continue
        if essential or (value is not None and value != parameter.default):
            words.append(f"--{name.replace('_', '-')}")
            if isinstance(value, QCNN | Symmetry | dict):
                words.append("<stored>" if name != "start" else repr(value))
            elif value is not True:
                words.append(Path(value).name if name in ("start", "symmetry") else str(value))
    return shlex.join(words)
