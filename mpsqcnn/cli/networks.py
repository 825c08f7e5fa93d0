"""The subcommands that make, test and export networks."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from mpsqcnn.cli.options import Disordered, Network, Strength, Workers


def train(
    symmetry: Annotated[
        str, Option(help="time-reversal, z2xz2t, z2xz2, or a .toml file with your own.")
    ] = "time-reversal",
    qubits: Annotated[int, Option(help="A power of two, up to 32.")] = 8,
    noise: Annotated[int, Option(help="Layers of symmetric noise.")] = 2,
    seed: Annotated[int, Option(help="The same seed gives the same network.")] = 0,
    out: Annotated[Path | None, Option(help="[default: SYMMETRY-QUBITS-seedSEED.npz]")] = None,
    steps: Annotated[int | None, Option(help="Updates that the winning run takes.")] = None,
    batch: Annotated[int | None, Option(help="Fresh samples in each update.")] = None,
    restarts: Annotated[int | None, Option(help="Random starts; the best continue.")] = None,
    depth: Annotated[int | None, Option(help="Brick layers in each level.")] = None,
    uniform: Annotated[bool, Option("--uniform", help="One gate for each layer.")] = False,
    strength: Strength = 1.0,
    disordered: Disordered = False,
    product: Annotated[bool, Option("--product", help="Train on |0…0⟩, not GHZ.")] = False,
    start: Annotated[str | None, Option(help="A network to grow and continue.")] = None,
    sharpness: Annotated[float | None, Option(help="C in softmax(C·p), last stage.")] = None,
    preset: Annotated[str, Option(help="default, or paper for the paper's settings.")] = "default",
    curriculum: Annotated[
        bool, Option("--curriculum", help="Add layers until the accuracy is below the threshold.")
    ] = False,
    threshold: Annotated[float, Option(help="The curriculum's test accuracy.")] = 1.0,
    workers: Workers = None,
) -> None:
    """Train a QCNN on noisy fixed points. A killed run resumes when it is run again."""
    settings = dict(locals())
    from mpsqcnn.training import protocol

    checkpoint = out.with_suffix(".checkpoint.npz")
    del settings["out"]
    network = protocol.train(**settings, checkpoint=checkpoint, progress=True)
    network.save(out)


def evaluate(network: Network) -> None:
    pass
