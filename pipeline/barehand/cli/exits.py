import sys

import typer

from barehand.errors import BarehandError, NetworkError

TRY_AGAIN = 75  # EX_TEMPFAIL of sysexits.h


def run_app(app: typer.Typer) -> None:
    """Failures that the user can fix end in one message and status 1, or TRY_AGAIN; only bugs get a traceback."""
    try:
        app()
    except (BarehandError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(TRY_AGAIN if isinstance(error, NetworkError) else 1)
