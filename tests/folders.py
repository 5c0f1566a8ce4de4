"""Comparing and damaging files."""

import os


def files_in(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def flip_a_byte(file, at=None):
    """As a failing disk would: the file keeps its size, its mode and its time."""
    content, before = bytearray(file.read_bytes()), file.stat()
    content[len(content) // 2 if at is None else at] ^= 1
    file.chmod(0o644)
    file.write_bytes(content)
    file.chmod(before.st_mode)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
