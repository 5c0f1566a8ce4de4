import sys

import typer

from barehand.errors import BarehandError


def run_app(app: typer.Typer) -> None:
    """Failures that the user can fix end in one message and status 1; only bugs get a traceback."""
    try:
        app()
    except (BarehandError, OSError) as error:
        sys.exit(f"error: {error}")
