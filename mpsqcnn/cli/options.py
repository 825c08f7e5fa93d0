"""Options that several subcommands take."""

from pathlib import Path
from typing import Annotated

import typer

Workers = Annotated[int | None, typer.Option(help="Processes to use.  [default: one per core]")]
Network = Annotated[str, typer.Argument(help="A shipped network's name, or a file.")]
Strength = Annotated[float, typer.Option(help="Noise angles lie within pi times this of 0.")]
Disordered = Annotated[bool, typer.Option("--disordered", help="Draw each noise gate on its own.")]
Depolarising = Annotated[float, typer.Option(help="The device's error in each two-qubit gate.")]
Readout = Annotated[float, typer.Option(help="The chance that the device misreads a bit.")]
States = Annotated[
    list[Path] | None, typer.Option(help="A study's folder, whose states to use. Repeatable.")
]
Labels = Annotated[
    str | None, typer.Option(help="The column that labels them.  [default: gapped phase_name]")
]
