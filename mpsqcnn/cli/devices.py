"""The subcommands that write programs for a device, and read its shots."""

from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from mpsqcnn.circuits.circuit import Circuit
    from mpsqcnn.experiment.preparation import Preparation

AnyCircuit = Annotated[str, Argument(help="A shipped network, cluster-DEPTH, or a file.")]


def export(
    network: AnyCircuit,
    out: Annotated[
        Path | None, Option(help="A .qasm file, or .npy for the parameters.  [default: print]")
    ] = None,
    qasm: Annotated[int, Option(help="The version of OpenQASM: 2 or 3.")] = 2,
    study: Annotated[
        Path | None, Option(help="A finished study: first prepare one of its ground states.")
    ] = None,
    at: Annotated[
        list[str] | None, Option(help="The study's point, such as lam=0.3. Repeatable.")
    ] = None,
    row: Annotated[int | None, Option(help="In place of --at: its row, counted from 0.")] = None,
    fidelity: Annotated[
        float | None, Option(help="The least that will do.  [default: 0.99]")
    ] = None,
    depth: Annotated[int | None, Option(help="The most layers of gates to prepare with.")] = None,
    start: Annotated[int | None, Option(help="The first site of the prepared window.")] = None,
) -> None:
    """Write a network as OpenQASM, alone or after the preparation of a point of a study."""
    from mpsqcnn._support.errors import InputError
    from mpsqcnn._support.files import saving, starts_with
    from mpsqcnn.circuits.catalogue import as_network, load_circuit
    from mpsqcnn.experiment.qasm import to_qasm

    if study is None and any(given is not None for given in (at, row, fidelity, depth, start)):
        raise InputError("--at, --row, --fidelity, --depth and --start need a --study")
    if out is not None and out.suffix.lower() in (".npy", ".npz"):
        if study is not None:
            raise InputError(
                f"{out.suffix} holds only the network: write a program to a .qasm file"
            )
        as_network(network).save(out)
        print(f"wrote {out}")
        return
    circuit = load_circuit(network)
    preparation = None
    if study is not None:
        preparation = _prepared(circuit, network, study, at, row, start, fidelity, depth)
    text = to_qasm(circuit, qasm, preparation)
    if out is None:
        print(text, end="")
    else:
        with saving(out, starts_with(b"OPENQASM")) as draft:
            draft.write_text(text, encoding="utf-8")
        print(f"wrote {out}")
    if preparation:
        typer.echo(f"prepared {preparation}, in {preparation.cnots} CNOTs", err=out is None)


def _prepared(
    circuit: Circuit,
    name: str,
    folder: Path,
    at: list[str] | None,
    row: int | None,
    start: int | None,
    fidelity: float | None,
    depth: int | None,
) -> Preparation:
    from mpsqcnn._support.errors import InputError
    from mpsqcnn.study.export import point_preparation, row_at
    from mpsqcnn.study.loading import load_study

    study = load_study(folder)
    if (at is None) == (row is None):
        example = " ".join(f"--at {name}=…" for name in study.table.attrs["outline"]["swept"])
        raise InputError(f"choose the point with either {example} or --row")
    if row is None:
        pairs = [text.partition("=") for given in at or () for text in given.split(",")]
        if not all(sign for _, sign, _ in pairs):
            raise InputError(f"--at takes NAME=VALUE, such as lam=0.3; got {' '.join(at or ())!r}")
        row = row_at(study.table, {name: _number("--at", value) for name, _, value in pairs})
    return point_preparation(study, row, circuit, name, start, fidelity, depth)


def _number(option: str, text: str) -> float:
    from mpsqcnn._support.errors import InputError
    from mpsqcnn._support.formulas import number

    if not isinstance(value := number(text), int | float) or not isfinite(value):
        raise InputError(f"{option} needs real numbers, got {text!r}")
    return float(value)


def classify(
    network: AnyCircuit,
    files: Annotated[
        list[Path],
        Argument(help="Counts, samples or shadows. Several are named like lam=0.3.json."),
    ],
    source: Annotated[
        str | None, Option(help="qiskit, cirq, pennylane or braket: it sets the order of the bits.")
    ] = None,
    confidence: Annotated[float, Option(help="The least with which a label is given.")] = 0.99,
    values: Annotated[
        str | None, Option(help="The parameter for each file, such as 0.1,0.2,0.3.")
    ] = None,
    parameter: Annotated[str | None, Option(help="Its name.  [default: from the files']")] = None,
    out: Annotated[
        Path | None, Option(help="For several files, OUT.csv and OUT.png.  [default: classified]")
    ] = None,
    pdf: Annotated[bool, Option("--pdf", help="Write a PDF beside the PNG.")] = False,
) -> None:
    """Name the phase from a device's shots. Several files give a table and a picture."""
    from mpsqcnn._support.errors import InputError
    from mpsqcnn._support.uncertainty import with_uncertainty
    from mpsqcnn.circuits.catalogue import load_circuit
    from mpsqcnn.experiment import classification

    circuit = load_circuit(network)
    if len(files) == 1 and values is None:
        if out or parameter or pdf:
            raise InputError("a table and a picture need several files, or --values")
        print(found := classification.classify(circuit, files[0], source, confidence))
        width = max(map(len, found.labels))
        for label, score, error in zip(found.labels, found.scores, found.errors, strict=True):
            if error:  # a label that the decoder never gives has none
                print(f"  {label:{width}}  {with_uncertainty(score, error)}")
        return
    from mpsqcnn.study.measured_line import values_in_names, write_measured_line

    if values is None:
        name, numbers = values_in_names(files)
    else:
        name, numbers = "parameter", [_number("--values", text) for text in values.split(",")]
        if len(numbers) != len(files):
            raise InputError(f"--values has {len(numbers)} numbers for {len(files)} files")
    name = name if parameter is None else parameter
    results = [classification.classify(circuit, path, source, confidence) for path in files]
    stem = out or Path("classified")
    stem = stem.with_suffix("") if stem.suffix.lower() in (".csv", ".png") else stem
    write_measured_line(results, files, name, numbers, stem, f"QCNN {network}", pdf)
    for value, result in sorted(zip(numbers, results, strict=True), key=lambda pair: pair[0]):
        print(f"{name} = {value:g}: {result}")
    print(f"wrote {stem}.csv and {stem}.png")


def dataset(
    folder: Annotated[Path, Argument(help="A finished study.")],
    out: Annotated[Path | None, Option(help="A .npz file.  [default: FOLDER/dataset.npz]")] = None,
    sites: Annotated[
        int | None, Option(help="Of each window.  [default: 4, or 50 for shadows]")
    ] = None,
    snapshots: Annotated[
        int | None, Option(help="Write this many shadows of each point, not its density matrix.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same shadows.")] = 0,
) -> None:
    """Write a study's labelled density matrices or shadows as plain arrays."""
    from mpsqcnn.study import datasets

    out = out or folder / "dataset.npz"
    arrays = datasets.dataset(folder, sites, snapshots, seed, out)
    print(f"wrote {out}")
    for name, array in arrays.items():
        print(f"  {name}: {array.shape}")
