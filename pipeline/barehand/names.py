import re

from barehand.errors import BarehandError


def checked_name(name: str, of: str) -> str:
    """Names become folders, stage names and S3 keys, so they are kept to what is safe in all three."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
        raise BarehandError(f"{name!r} cannot name a {of}: use up to 64 letters, digits, - and _")
    return name
