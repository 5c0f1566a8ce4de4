"""The `barehand-flows` command."""

import logging
import signal
import sys

import typer

from barehand.cli.exits import run_app
from barehand.errors import BarehandError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def flows() -> None:
    """Run a barehand workspace under Prefect."""


@app.command()
def run() -> None:
    """Run every stale stage once, then push and publish. Needs no Prefect server."""
    from barehand.stages.job import REPORT
    from barehand.workspace.params import load_params, require_sources

    require_sources(load_params())  # before Prefect's slow start

    from barehand_flows.pipeline import pipeline

    for handler in logging.getLogger().handlers:
        handler.addFilter(_without_expected_traceback)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # or the temporary server outlives us
    print(pipeline())
    print(f"Report: {REPORT.resolve()}")


def _without_expected_traceback(record: logging.LogRecord) -> bool:
    """Prefect logs a failure's traceback twice, which would bury the message that names the cause."""
    if record.exc_info and isinstance(record.exc_info[1], BarehandError):
        record.exc_info = record.exc_text = None
    return True


def main() -> None:
    run_app(app)
