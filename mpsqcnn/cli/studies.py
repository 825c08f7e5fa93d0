"""The subcommands that make phase diagrams."""

import logging
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from mpsqcnn.cli.options import Workers

if TYPE_CHECKING:
    import pandas as pd

Out = Annotated[Path | None, Option(help="The folder for the results. Running again resumes.")]
Scheduler = Annotated[str | None, Option(help="Run on the Dask scheduler at this address.")]
Shard = Annotated[str | None, Option(help="I/N: solve every N-th point, for a job array.")]
Verbose = Annotated[
    bool, Option("--verbose", help="Print a line for each iteration of the solver.")
]
Pdf = Annotated[bool, Option("--pdf", help="Write a PDF beside the PNG.")]


def phase_diagram(
    model: Annotated[
        str,
        Argument(
            help="The paper's: cluster-ising, cluster-ising-xx, h1, h2, h3, h4, "
            "alternating-heisenberg, heisenberg-detour, unknown-phase. Others: cluster-xx, "
            "haldane, ising, xxz, j1-j2, annni, spin-1-xxz, bilinear-biquadratic, spin-2, ladder, "
            "potts, z3xz3-cluster, obrien-fendley, rydberg, haldane-shastry, hubbard, kitaev."
        ),
    ] = "cluster-ising",
    points: Annotated[int | None, Option(help="How many; a triangle rounds up.")] = None,
    out: Out = None,
    network: Annotated[
        list[str] | None, Option(help="A shipped network, cluster-DEPTH or a file. Repeatable.")
    ] = None,
    measure: Annotated[
        list[str] | None, Option(help="Such as 'string_order(ZY, X, YZ)'. Repeatable.")
    ] = None,
    refine: Annotated[float | None, Option(help="Locate transitions to this tolerance.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    shard: Shard = None,
    pdf: Pdf = False,
    verbose: Verbose = False,
) -> None:
    """Draw a built-in model's phase diagram."""
    from mpsqcnn.study import runner

    _show_iterations(verbose)
    out = out or Path(model.strip().lower())
    table = runner.phase_diagram(
        model, points, out, networks=network, measurements=measure or (), refine=refine,
        workers=workers, scheduler=scheduler, shard=shard, pdf=pdf, progress=not verbose,
    )  # fmt: skip
    _summarise(table, out, shard)


def sweep(
    study: Annotated[Path, Argument(help="A TOML study file.")],
    out: Out = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    shard: Shard = None,
    pdf: Pdf = False,
    verbose: Verbose = False,
) -> None:
    """Run a study of your own."""
    from mpsqcnn.study import runner

    _show_iterations(verbose)
    out = out or Path(study.stem if study.suffix else f"{study.name}-results")
    table = runner.sweep(
        study, out, workers=workers, scheduler=scheduler, shard=shard, pdf=pdf, progress=not verbose
    )
    _summarise(table, out, shard)


def plot(folder: Annotated[Path, Argument(help="A finished study.")], pdf: Pdf = False) -> None:
    """Redraw a study's picture without computing anything."""
    from mpsqcnn.study.folder import plot as redraw

    redraw(folder, pdf)
    print(f"wrote {folder / 'phase-diagram.png'}")


def _show_iterations(verbose: bool) -> None:
    if verbose:
        logging.getLogger("mpsqcnn.solver").setLevel(logging.INFO)


def _summarise(table: pd.DataFrame, out: Path, shard: str | None) -> None:
    from mpsqcnn.study.summary import summary

    if table.empty:
        print("this shard has no points")
        return
    print(summary(table))
    if shard is None:
        print("symmetries common to all points:", indent(table.attrs["symmetries"], "  "), sep="\n")
        tables = ["results.csv", *["transitions.csv"] * ("transitions" in table.attrs)]
        listed = ", ".join(str(out / name) for name in tables)
        print(f"wrote {listed} and {out / 'phase-diagram.png'}")
    else:
        print(f"stored them in {out}; a last run without --shard gathers the table")
    if len(errors := table["error"][table["error"] != ""]):
        typer.echo(f"mpsqcnn: {len(errors)} points failed; the first: {errors.iloc[0]}", err=True)
        raise typer.Exit(int(len(errors) == len(table)))
