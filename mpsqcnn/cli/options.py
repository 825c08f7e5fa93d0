"""Options that several subcommands take."""

from typing import Annotated

import typer

Workers = Annotated[int | None, typer.Option(help="Processes to use.  [default: one per core]")]
Network = Annotated[str, typer.Argument(help="A shipped network's name, or a file.")]
Strength = Annotated[float, typer.Option(help="Noise angles lie within pi times this of 0.")]
Disordered = Annotated[bool, typer.Option("--disordered", help="Draw each noise gate on its own.")]
