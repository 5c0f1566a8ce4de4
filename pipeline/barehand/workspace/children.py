import os
import sys
from pathlib import Path


def child_environment() -> dict[str, str]:
    """Stages call `barehand`, which lies beside this Python even if its environment is not activated."""
    return os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])}
