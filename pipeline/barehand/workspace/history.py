import subprocess


def current_commit() -> str | None:
    """The workspace's git commit, marked `-dirty` if tracked files differ from it; None before the first."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
