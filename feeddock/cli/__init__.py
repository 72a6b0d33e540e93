"""The command line."""

import atexit
import gc
import pkgutil
import sys
from importlib import import_module

import typer

from feeddock.cli.commands import (
    access,
    board,
    chase,
    custody,
    demo,
    manifest,
    portal,
    review,
    run,
    setup,
    steps,
    suggest,
    waive,
    worker,
)
from feeddock.cli.options import ConfigOption
from feeddock.cli.output import complain
from landing_core.errors import FeeddockError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for family in (
    demo,
    setup,
    suggest,
    run,
    worker,
    steps,
    manifest,
    review,
    board,
    chase,
    waive,
    portal,
    custody,
    access,
):
    app.add_typer(family.app)


@app.callback()
def feeddock(config: ConfigOption = None) -> None:
    """Collect partners' files, check and load them, and chase what is missing."""


def main() -> None:
    # Imports make a great many objects and no garbage, and collecting at Python's usual pace costs a fifth of them.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="feeddock")
    except FeeddockError as error:
        complain(str(error))
        sys.exit(error.exit_code)
    except OSError as error:
        complain(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(1)
