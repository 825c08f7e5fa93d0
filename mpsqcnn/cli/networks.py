"""The subcommands that make, test and export networks."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from mpsqcnn.cli.options import Disordered, Network, Strength, Workers

if TYPE_CHECKING:
    from mpsqcnn.circuits.network import QCNN


def train(
    symmetry: Annotated[
        str, Option(help="time-reversal, z2xz2t, z2xz2, or a .toml file with your own.")
    ] = "time-reversal",
    qubits: Annotated[int, Option(help="A power of two, up to 32.")] = 8,
    noise: Annotated[int, Option(help="Layers of symmetric noise.")] = 2,
    seed: Annotated[int, Option(help="The same seed gives the same network.")] = 0,
    out: Annotated[Path | None, Option(help="A .npz file.  [default: SYMMETRY-QUBITS.npz]")] = None,
    steps: Annotated[int | None, Option(help="Updates that the winning run takes.")] = None,
    batch: Annotated[int | None, Option(help="Fresh samples in each update.")] = None,
    restarts: Annotated[int | None, Option(help="Random starts; the best continue.")] = None,
    depth: Annotated[int | None, Option(help="Brick layers in each level.")] = None,
    uniform: Annotated[bool, Option("--uniform", help="One gate for each layer.")] = False,
    strength: Strength = 1.0,
    disordered: Disordered = False,
    product: Annotated[bool, Option("--product", help="Train on all spins up, not GHZ.")] = False,
    start: Annotated[str | None, Option(help="A network to grow and continue.")] = None,
    polish: Annotated[bool, Option("--polish", help="Run only the last, gentle stage.")] = False,
    sharpness: Annotated[float | None, Option(help="C in softmax(C*p), last stage.")] = None,
    preset: Annotated[str, Option(help="default, or paper for the paper's settings.")] = "default",
    curriculum: Annotated[
        bool, Option("--curriculum", help="Add layers until the accuracy is below the threshold.")
    ] = False,
    threshold: Annotated[float, Option(help="The curriculum's test accuracy.")] = 1.0,
    workers: Workers = None,
) -> None:
    """Train a QCNN on noisy fixed points. A killed run resumes when it is run again."""
    settings = dict(locals())
    from mpsqcnn.plotting import pictures, style
    from mpsqcnn.training import protocol

    out = settings["out"] = out or _unused(f"{Path(symmetry).stem}-{qubits}")
    network = protocol.train(**settings, progress=True)
    curve = out.with_name(f"{out.stem}-learning-curve")
    style.save_picture(pictures.learning_curve(network), curve)
    print(f"wrote {out} and {curve}.png")
    _report(
        network, [network.provenance.noise or 0], strength, disordered, 4800 if qubits < 32 else 480
    )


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
    strength: Strength = 1.0,
    disordered: Disordered = False,
    symmetry: Annotated[str | None, Option(help="For a network that has none.")] = None,
    seed: int = 0,
) -> None:
    """Test a network on fresh noisy fixed points."""
    from mpsqcnn.circuits.catalogue import as_network

    loaded = as_network(network)
    print(loaded.provenance.command or loaded)
    _report(
        loaded,
        noise or [1, 2, 3][: 3 if loaded.qubits < 32 else 2],
        strength,
        disordered,
        samples,
        seed,
        symmetry,
    )


def _report(
    network: QCNN,
    depths: list[int],
    strength: float,
    disordered: bool,
    samples: int,
    seed: int = 0,
    symmetry: str | None = None,
) -> None:
    from mpsqcnn.training import assessment
    from mpsqcnn.training.noise import Noise

    for noise in [Noise(layers, strength, disordered) for layers in depths]:
        found = assessment.evaluate(network, noise, samples, seed, symmetry=symmetry)
        low, high = found.interval
        print(
            f"\nL = {noise.layers}: accuracy {found.accuracy:.2%} on {found.samples} fresh samples "
            f"(95% interval {low:.2%} to {high:.2%})\n"
            f"median probability gap {found.median_gap:.3f}: "
            f"{found.shots:.0f} shots for a vote that is right with 99% confidence"
        )
        width = max(16, *map(len, found.labels))
        print("true \\ predicted".ljust(width), *(label.rjust(12) for label in found.labels))
        for label, row in zip(found.labels, found.confusion, strict=True):
            if row.any():
                print(label.ljust(width), *(f"{number:12d}" for number in row), flush=True)


def export(
    network: Annotated[str, typer.Argument(help="A shipped network, cluster-DEPTH, or a file.")],
    out: Annotated[
        Path | None, Option(help="A .qasm file, or .npy for the parameters.  [default: print]")
    ] = None,
    qasm: Annotated[int, Option(help="The version of OpenQASM: 2 or 3.")] = 2,
) -> None:
    """Write a network as OpenQASM, with at most three CNOTs for each two-qubit gate."""
    from mpsqcnn._support.files import saving, starts_with
    from mpsqcnn.circuits.catalogue import as_network, load_circuit
    from mpsqcnn.experiment.qasm import to_qasm

    if out is None:
        print(to_qasm(load_circuit(network), qasm), end="")
        return
    if out.suffix.lower() in (".npy", ".npz"):
        as_network(network).save(out)
    else:
        text = to_qasm(load_circuit(network), qasm)
        with saving(out, starts_with(b"OPENQASM")) as draft:
            draft.write_text(text, encoding="utf-8")
    print(f"wrote {out}")
