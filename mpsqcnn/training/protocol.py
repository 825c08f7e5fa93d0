"""Train a network to tell the phases of a symmetry apart."""

import inspect
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mpsqcnn._support.archive import is_archive
from mpsqcnn._support.errors import InputError, choose, flag, instance, real_number, whole_number
from mpsqcnn._support.files import PathLike, check_target
from mpsqcnn._support.progress import progress_bar
from mpsqcnn._support.workers import MAX_WORKERS, Pool, worker_count
from mpsqcnn.circuits.catalogue import as_network
from mpsqcnn.circuits.circuit import MAX_BITS
from mpsqcnn.circuits.gates import parameters_from_gates
from mpsqcnn.circuits.layout import Layout
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.experiment.snapshots import MAX_WINDOW
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.simulation.light_cone import DeviceNoise
from mpsqcnn.training import schedules
from mpsqcnn.training.classes import FixedPoints, output_labels
from mpsqcnn.training.decoders import decoder_of
from mpsqcnn.training.descent import Problem
from mpsqcnn.training.labelled_states import Labels, States
from mpsqcnn.training.losses import cross_entropy, lost_vote, sharpness_of
from mpsqcnn.training.noise import MAX_LAYERS, Noise
from mpsqcnn.training.sample_network import Ansatz
from mpsqcnn.training.shadow_noise import ShadowChain
from mpsqcnn.training.simulator import MAX_NOISY_QUBITS
from mpsqcnn.training.starts import PAPER_BITS, first_memory, fitted, readout_of
from mpsqcnn.training.successive_halving import Round, SuccessiveHalving, began_with_cross_entropy
from mpsqcnn.training.symmetry_file import read_symmetry_file
from mpsqcnn.training.training_set import MAX_STATES, TrainingSet, training_set

MAX_ROWS = 160  # the optimiser's covariance has (15·rows)² entries
_MEMORY = 8 * 2**30  # for all workers together, unless their number is given
_COUNTS = {
    "steps": (1, 10**9),
    "batch": (1, 10**4),
    "restarts": (1, 1024),
    "shots": (1, 10**6),
    "snapshots": (1, 10**6),
    "bits": (PAPER_BITS, MAX_BITS),
    "noise": (0, MAX_LAYERS),
}


def train(
    symmetry: str | Symmetry | PathLike | None = "auto",
    qubits: int = 8,
    noise: int | None = None,
    seed: int = 0,
    *,
    states: States | None = None,
    labels: Labels = None,
    ground_states: int = 0,
    spin: float | None = None,
    bits: int | None = None,
    shots: int | None = None,
    snapshots: int | None = None,
    device: DeviceNoise | None = None,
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
    """Train a network's gates and decoder to win a vote of few shots, and return the `QCNN`.

    It learns from fixed points under symmetric noise (Liu, Smith, Knap and Pollmann,
    arXiv:2211.11786), from ground states of random Hamiltonians too, or from your own states.

    - `qubits`: the width of the network, a power of two.
    - `symmetry`: a name, a `Symmetry`, a .toml file with generators and fixed points, or "none".
      By default it is time reversal; for spin 1, z2xz2; and for your own states, none.
    - `noise`, `strength`, `disordered`: the layers of noise, 2 by default, and their kind.
    - `fixed_points`: 2 to 8 labels, each with a state, a name for `fixed_point`, or a list of
      them. The default is GHZ, |+…+⟩ and the cluster state. `product` trains on one branch of GHZ.
    - `ground_states`: how many random symmetric Hamiltonians to solve. Their states fill half of
      each batch. With `spin=1` they fill all of it, and each site takes two qubits.
    - `states`, `labels`: your own states and a label for each, in place of all the above. `states`
      may be the folders of studies; `labels` is then a column, by default the gapped `phase_name`.
    - `bits`: the qubits that are measured, by default all up to 8. The paper measures 2.
    - `shots`: the size of the vote, 150 by default. A larger one buys accuracy with more shots.
    - `snapshots`: in place of `shots`, train to be right from so many classical shadows of a chain
      of 50 sites. A chain twice as long needs half as many.
    - `device`: the `DeviceNoise` under which the network is to work.
    - `steps`: the updates that the winning run takes; `batch`: samples in each.
    - `restarts`: random starts, run side by side; the best are continued.
    - `depth`, `uniform`: the ansatz. The depth is 3, or 5 if uniform.
    - `start`: a network to continue from, grown to `qubits` and `depth`. With `polish`, only
      the last, gentle stage is run, which keeps it in its local minimum.
    - `sharpness`: C, to train two bits without a decoder on the cross entropy of softmax(C·p).
    - `curriculum`: train at 1, 2, … `noise` layers, and stop after the first whose test accuracy
      stays below `threshold`. `preset="paper"` takes all of the supplement's settings.
    - `out`: where to save the network. Until then a checkpoint lies beside it, from which a killed
      run resumes. An earlier network of that name moves to the folder `earlier` beside it.

    The result depends on the `seed`, but not on the number of `workers` or on interruptions.
    `progress` shows a bar.
    """
    given = _checked(dict(locals()))
    checkpoint = None if out is None else Path(out).with_suffix(".checkpoint.npz")
    resumes_paper_loss = not (shots or snapshots or bits) and began_with_cross_entropy(checkpoint)
    is_decoded = not (given["preset"] == "paper" or sharpness or resumes_paper_loss)
    first = None if start is None else as_network(start)
    layout = _layout(qubits, depth, uniform, first)
    if snapshots and qubits > MAX_WINDOW:
        raise InputError(f"snapshots serve networks of up to {MAX_WINDOW} qubits, not {qubits}")
    first = first and fitted(first, layout)
    readout = readout_of(layout, bits if is_decoded else PAPER_BITS, first)
    ansatz = Ansatz(layout, readout, device or DeviceNoise())
    if is_decoded:
        sharpness = sharpness_of(shots or snapshots or schedules.USUAL_SHOTS)

    if isinstance(symmetry, os.PathLike) or (
        isinstance(symmetry, str) and symmetry.lower().endswith(".toml")
    ):
        symmetry, in_file = read_symmetry_file(symmetry)
        fixed_points = fixed_points or in_file
    data = training_set(symmetry, spin, fixed_points, states, labels, qubits)
    target = _noise(data, given)
    choices = schedules.Choices(steps, batch, restarts, sharpness)
    rounds = list(_rounds(ansatz, target, choices, data.symmetry, given))
    shadows = ShadowChain(data.symmetry, round(2 * data.spin)) if snapshots else None
    loss = lost_vote if is_decoded and not shadows else cross_entropy
    problem = Problem(ansatz, None, None, loss, seed, shadows)
    if data.names:  # too many labels or too large a contraction are refused before time is spent
        ensemble = data.ensemble(data.trained_labels(is_decoded), product)
        problem._replace(ensemble=ensemble).simulators(target)

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        with Pool(worker_count(workers, MAX_WORKERS)) as pool:
            if ground_states:
                folder = None if out is None else Path(out).with_name("ground-states")
                data = data.with_ground_states(ground_states, seed, folder, pool, progress)
            trained = data.trained_labels(is_decoded)
            windows = data.windows(qubits, trained, Path(scratch, "windows"), pool, progress)
        problem = problem._replace(ensemble=data.ensemble(trained, product), windows=windows)
        starts = [first_memory(problem, trained, first, k) for k in range(rounds[0][0].runs)]
        count = worker_count(workers, len(starts))
        if workers is None:
            count = max(1, min(count, _MEMORY // sum(s.bytes for s in problem.simulators(target))))
        halving = SuccessiveHalving(problem, rounds, starts, threshold, checkpoint)
        with Pool(count) as pool, progress_bar("training", halving.work, progress) as report:
            winner = halving.play(pool, report)

    curve, named = np.array(halving.progress.curve), output_labels(data.names, is_decoded)
    decoder = decoder_of(winner["scores"]) @ np.equal.outer(trained, named) if is_decoded else None
    made = data.provenance(_command(given, data, target), seed, curve)
    parameters = parameters_from_gates(winner["gates"])
    network = QCNN(
        layout,
        parameters,
        data.symmetry,
        named,
        made,
        decoder=decoder,
        readout=readout,
        spin=data.spin,
    )
    if out and checkpoint:
        network.save(out)
        checkpoint.unlink()
    return network


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `train`, as far as they can be judged without reading a file."""
    for name in ("product", "polish", "curriculum"):
        flag(name, given[name])
    for name, limits in _COUNTS.items():
        if given[name] is not None:
            whole_number(name, given[name], *limits)
    whole_number("seed", given["seed"], 0, 2**63)
    whole_number("ground_states", given["ground_states"], 0, MAX_STATES)
    real_number("threshold", given["threshold"], 0, 1)
    if given["sharpness"] is not None:
        real_number("sharpness", given["sharpness"], 1, 1e4)
    if given["device"] is not None:
        instance(DeviceNoise, given["device"])
    preset = given["preset"] = choose("preset", given["preset"], schedules.PRESETS)
    if given["polish"] and given["start"] is None:
        raise InputError("polish needs a network to start from")
    if (preset == "paper" or given["sharpness"]) and (
        given["shots"] or given["snapshots"] or given["bits"] not in (None, PAPER_BITS)
    ):
        raise InputError(
            "sharpness and the paper's preset train two bits on the cross entropy: they go with "
            "neither shots nor more bits, and not with snapshots"
        )
    if given["snapshots"] and (given["shots"] or given["device"]):
        raise InputError(
            "a network that is estimated from snapshots never runs on the device: leave out shots "
            "and the device's noise"
        )
    if given["states"] is not None and given["ground_states"]:
        raise InputError(
            "ground_states are labelled by a symmetry, so they cannot join your states"
        )
    if preset == "paper" and (given["states"] is not None or given["ground_states"]):
        raise InputError("the paper's preset trains on noisy fixed points alone")
    out = given["out"]
    if out is not None and check_target(out, is_archive).suffix.lower() != ".npz":
        raise InputError(f"a trained network is saved to a file that ends in .npz, not to {out}")
    return given


def _layout(qubits: int, depth: int | None, uniform: bool, first: QCNN | None) -> Layout:
    if depth is None:
        depth = first.layout.depth if first else 5 if uniform else 3
    layout = Layout(qubits, depth, uniform)
    whole_number("qubits", qubits, 2, MAX_NOISY_QUBITS)
    if layout.rows > MAX_ROWS:
        raise InputError(
            f"training takes up to {MAX_ROWS} gates, but this layout has {layout.rows}"
        )
    return layout


def _noise(data: TrainingSet, given: dict[str, Any]) -> Noise:
    layers = Noise.layers if given["noise"] is None else given["noise"]
    noise = Noise(layers, given["strength"], given["disordered"])
    if data.fixed_points:
        return noise
    if given["noise"] or given["product"] or given["curriculum"] or noise != Noise(layers):
        raise InputError(
            "noise acts on fixed points of qubits, and this network learns from states alone: "
            "leave out noise and its options"
        )
    if not (data.states or given["ground_states"]):
        raise InputError("a network for spin 1 learns from states: give ground_states, or your own")
    return Noise(0)


def _rounds(
    ansatz: Ansatz,
    noise: Noise,
    choices: schedules.Choices,
    symmetry: Symmetry | None,
    given: dict[str, Any],
) -> Iterator[Round]:
    """The stages for each number of noise layers in turn."""
    is_paper, time_reversal = given["preset"] == "paper", symmetry == as_symmetry("time-reversal")
    has_two_bits = len(ansatz.readout) == PAPER_BITS
    schedule = schedules.two_bit_stages if has_two_bits else schedules.many_bit_stages
    in_turn = given["curriculum"] or (is_paper and time_reversal)
    fewest = min(1, noise.layers) if in_turn else noise.layers
    for layers in range(fewest, noise.layers + 1):
        settings = ansatz.layout, replace(noise, layers=layers), choices
        if is_paper:
            yield [schedules.paper_stage(*settings, time_reversal)]
        elif given["polish"]:
            yield [schedules.polishing_stage(schedule, *settings)]
        else:
            yield schedule(*settings, given["start"] is None and layers == fewest)


def _command(given: dict[str, Any], data: TrainingSet, noise: Noise) -> str:
    """The command line with these settings. What only Python can pass is named in <>."""
    shown = given | {"noise": noise.layers if data.fixed_points else None}
    if given["symmetry"] in ("auto", None):
        shown["symmetry"] = data.symmetry.name if data.symmetry else "none"
    words = ["mpsqcnn", "train"]
    for name, parameter in inspect.signature(train).parameters.items():
        value, option = shown[name], f"--{name.replace('_', '-')}"
        if value is None or name in ("out", "workers", "progress"):
            continue
        if isinstance(value, DeviceNoise):
            words += [
                word for item in vars(value).items() for word in (f"--{item[0]}", str(item[1]))
            ]
        elif isinstance(value, str | os.PathLike) and name in ("start", "symmetry", "states"):
            words += [option, Path(value).name]
        elif not isinstance(value, str | Real):
            words += [option, repr(value) if name == "start" else "<stored>"]
        elif name in ("qubits", "seed") or value != parameter.default:
            words += [option] if isinstance(value, bool) else [option, str(value)]
    return shlex.join(words)
