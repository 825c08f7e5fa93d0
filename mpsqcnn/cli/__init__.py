"""The `mpsqcnn` command. Each subcommand imports what it needs only when it runs."""

import io
import logging
import signal
import sys
from typing import Annotated, NoReturn

import typer

from mpsqcnn.cli import devices, networks, studies
from mpsqcnn.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    studies.phase_diagram,
    studies.sweep,
    studies.plot,
    networks.train,
    networks.evaluate,
    devices.export,
    devices.classify,
    devices.dataset,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Phase diagrams of infinite spin chains, from iDMRG, SPT invariants and QCNNs."""


def _terminate(number: int, _: object) -> NoReturn:
    raise SystemExit(128 + number)  # unwinds like Ctrl-C, so that the workers end too


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe or a C locale has no π or χ
            stream.reconfigure(errors="backslashreplace")
    notices = logging.StreamHandler()
    notices.setFormatter(logging.Formatter("mpsqcnn: %(message)s"))
    logging.getLogger("mpsqcnn").addHandler(notices)
    try:
        app(prog_name="mpsqcnn")
    except (ValueError, OSError) as error:
        from mpsqcnn._support.errors import InputError

        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename2 or error.filename}: {error.strerror}"
        elif isinstance(error, InputError | OSError):
            message = str(error)
        else:
            raise
        print("mpsqcnn: error:", *message.split(), file=sys.stderr)
        sys.exit(2)
    finally:
        logging.getLogger("mpsqcnn").removeHandler(notices)
