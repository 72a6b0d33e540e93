"""run."""

from typing import Annotated

import typer

from feeddock.cli.options import ConfigOption, open_dock, open_settings, settings_path
from feeddock.cli.output import progress
from feeddock.cli.reports import exit_on, report_looks, report_processed

app = typer.Typer()


@app.command()
def run(
    once: Annotated[bool, typer.Option("--once", help="One pass, with no web pages.")] = False,
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="In place of [web] port.")] = None,
    config: ConfigOption = None,
) -> None:
    """Collect, process, chase and serve the web pages, until stopped.

    Example: feeddock run --once
    """
    if once:
        exit_on(run_once())
    else:
        from feeddock.runner.supervisor import supervise

        supervise(settings_path(), port=port)


def run_once() -> list[str]:
    from feeddock.startup import head_start

    settings = open_settings()
    started = head_start(settings, list(settings.sources))

    from feeddock.passes import collect_all, process_all, tidy_all
    from landing_core.chasing.check import check

    with open_dock(settings) as dock:
        with progress("Collecting") as advance:
            looks = collect_all(dock, list(settings.sources), progress=advance, started=started)
        faults = report_looks(looks)
        with progress("Processing") as advance:
            processed = process_all(dock, progress=advance)
        faults += report_processed(processed)
        faults += tidy_all(dock, [source for source, look in looks.items() if look and look.ok])
        faults += check(dock, look=None, insist=True).faults
    return faults
