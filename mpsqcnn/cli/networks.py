"""The subcommands that make, test and export networks."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mpsqcnn.cli.options import (
    Depolarising,
    Disordered,
    Labels,
    Network,
    Readout,
    States,
    Strength,
    Workers,
)

if TYPE_CHECKING:
    from mpsqcnn.training.assessment import Assessment

_REPORTED_SHOTS = 100


def train(
    symmetry: Annotated[
        str,
        Option(
            help="time-reversal, z2xz2t, z2xz2, none, or a .toml file with your own. auto is "
            "time-reversal; for spin 1, z2xz2; and with --states, none."
        ),
    ] = "auto",
    qubits: Annotated[int, Option(help="A power of two, up to 32.")] = 8,
    noise: Annotated[int | None, Option(help="Layers of symmetric noise.  [default: 2]")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same network.")] = 0,
    out: Annotated[Path | None, Option(help="A .npz file.  [default: SYMMETRY-QUBITS.npz]")] = None,
    states: States = None,
    labels: Labels = None,
    ground_states: Annotated[
        int, Option(help="Learn from the ground states of so many random Hamiltonians too.")
    ] = 0,
    spin: Annotated[float | None, Option(help="0.5, or 1 with two qubits a site.")] = None,
    bits: Annotated[
        int | None, Option(help="Qubits to measure: 2 as in the paper, 4 or 8.  [default: most]")
    ] = None,
    shots: Annotated[
        int | None, Option(help="Train to win a vote of so many shots.  [default: 150]")
    ] = None,
    snapshots: Annotated[
        int | None, Option(help="Or train for so many classical shadows of a chain of 50 sites.")
    ] = None,
    depolarising: Depolarising = 0.0,
    readout: Readout = 0.0,
    steps: Annotated[int | None, Option(help="Updates that the winning run takes.")] = None,
    batch: Annotated[int | None, Option(help="Samples in each update.")] = None,
    restarts: Annotated[int | None, Option(help="Random starts; the best continue.")] = None,
    depth: Annotated[int | None, Option(help="Brick layers in each level.")] = None,
    uniform: Annotated[bool, Option("--uniform", help="One gate for each layer.")] = False,
    strength: Strength = 1.0,
    disordered: Disordered = False,
    product: Annotated[bool, Option("--product", help="Train on all spins up, not GHZ.")] = False,
    start: Annotated[str | None, Option(help="A network to grow and continue.")] = None,
    polish: Annotated[bool, Option("--polish", help="Run only the last, gentle stage.")] = False,
    sharpness: Annotated[
        float | None,
        Option(help="Train two bits on the paper's loss, with this C in softmax(C*p)."),
    ] = None,
    preset: Annotated[str, Option(help="default, or paper for the paper's settings.")] = "default",
    curriculum: Annotated[
        bool, Option("--curriculum", help="Add layers until the accuracy is below the threshold.")
    ] = False,
    threshold: Annotated[float, Option(help="The curriculum's test accuracy.")] = 1.0,
    workers: Workers = None,
) -> None:
    """Train a QCNN on noisy fixed points or on states. A killed run resumes when run again."""
    settings = {k: v for k, v in locals().items() if k not in ("depolarising", "readout")}
    from mpsqcnn.plotting import pictures, style
    from mpsqcnn.simulation.light_cone import DeviceNoise
    from mpsqcnn.training import assessment, protocol
    from mpsqcnn.training.noise import Noise

    name = "time-reversal" if symmetry == "auto" else Path(symmetry).stem
    name = states[0].resolve().name if states else "spin-1" if spin == 1 else name
    out = settings["out"] = out or _unused(f"{name}-{qubits}")
    device = DeviceNoise(depolarising, readout) if depolarising or readout else None
    network = protocol.train(**settings, device=device, progress=True)
    curve = out.with_name(f"{out.stem}-learning-curve")
    style.save_picture(pictures.learning_curve(network), curve)
    print(f"wrote {out} and {curve}.png")
    test = partial(assessment.evaluate, network, shots=shots or _REPORTED_SHOTS, device=device)
    if states:
        _report(test(states=states, labels=labels), "states that it was trained on")
    elif network.provenance.noise is not None:
        layers = Noise(network.provenance.noise, strength, disordered)
        _report(test(layers, 4800 if qubits < 32 else 480))


def _unused(stem: str) -> Path:
    """A file name that no earlier network has."""
    names = (Path(f"{stem}.npz" if k == 1 else f"{stem}-{k}.npz") for k in count(1))
    return next(name for name in names if not name.exists())


def evaluate(
    network: Network,
    noise: Annotated[
        list[int] | None, Option(help="Layers of noise. Repeatable.  [default: 1, 2 and 3]")
    ] = None,
    samples: Annotated[int, Option(help="Fresh samples for each.")] = 20_000,
    shots: Annotated[int | None, Option(help="Judge each by a vote of so many shots.")] = None,
    strength: Strength = 1.0,
    disordered: Disordered = False,
    depolarising: Depolarising = 0.0,
    readout: Readout = 0.0,
    symmetry: Annotated[str | None, Option(help="For a network that has none.")] = None,
    states: States = None,
    labels: Labels = None,
    seed: int = 0,
) -> None:
    """Test a network on fresh noisy fixed points, or on the states of a study."""
    from mpsqcnn.circuits.catalogue import as_network
    from mpsqcnn.simulation.light_cone import DeviceNoise
    from mpsqcnn.training import assessment
    from mpsqcnn.training.noise import Noise

    loaded, device = as_network(network), DeviceNoise(depolarising, readout)
    print(loaded.provenance.command or loaded)
    test = partial(assessment.evaluate, loaded, seed=seed, shots=shots, device=device)
    if states:
        _report(test(states=states, labels=labels), "states")
        return
    depths = noise or [1, 2, 3][: 3 if loaded.qubits < 32 else 2]
    for layers in [Noise(depth, strength, disordered) for depth in depths]:
        _report(test(layers, samples, symmetry=symmetry))


def _report(found: Assessment, samples: str = "fresh samples") -> None:
    low, high = found.interval
    depth = f"L = {found.noise.layers}: " if found.noise else ""
    vote = f" with {found.vote_shots} shots" if found.vote_shots else ""
    print(
        f"\n{depth}accuracy {found.accuracy:.2%}{vote} on {found.samples} {samples} "
        f"(95% interval {low:.2%} to {high:.2%})"
        + f"\naccuracy {found.exact_accuracy:.2%} with endless shots"
        * bool(vote),
        f"median probability gap {found.median_gap:.3f}: "
        f"{found.shots:.0f} shots for a vote that is right with 99% confidence",
        sep="\n",
    )
    width, cell = (max(least, *map(len, found.labels)) for least in (16, 12))
    print("true \\ predicted".ljust(width), *(label.rjust(cell) for label in found.labels))
    for label, row in zip(found.labels, found.confusion, strict=True):
        if row.any():
            print(label.ljust(width), *(f"{number:{cell}d}" for number in row), flush=True)
