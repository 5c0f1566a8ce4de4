"""`make bench`: time each feature beside its baseline, and write the table in docs/benchmarks.md.

python benchmarks/speed.py [NAME ...]

With names, only those benchmarks' rows are replaced.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Row

BENCHMARKS = ["render", "footage", "training", "evaluate", "pull", "flow"]
PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
HEADER = "| work | barehand | baseline | result | target |\n|---|---|---|---|---|\n"


def measured(name: str) -> list[Row]:
    with TemporaryDirectory() as scratch:
        return list(import_module(name).rows(Path(scratch)))


def write(rows: list[Row]) -> None:
    before, rest = PAGE.read_text().split(HEADER)
    table, after = rest.split("\n\n", 1)
    lines = {line.split(" | ")[0]: line for line in table.splitlines()}
    lines |= {f"| {row.work}": f"| {' | '.join(row)} |" for row in rows}
    PAGE.write_text(before + HEADER + "\n".join(lines.values()) + "\n\n" + after)


if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        with ProcessPoolExecutor(1, get_context("spawn")) as own_process:  # some change their environment
            rows = own_process.submit(measured, name).result()
        print(*(" | ".join(row) for row in rows), sep="\n", flush=True)
        write(rows)
