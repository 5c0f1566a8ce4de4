"""Where the evidence stages keep their outputs, and what they call their sets and methods."""

from pathlib import Path

from barehand.config import Domain
from barehand.hand.sample import Sample, read_table

OUTSIDE = Path("evidence/outside")
DATA = Path("data/evidence")
MARKED = DATA / "marked"
INPUTS = DATA / "inputs"
RIVALS = DATA / "rivals"
OUTPUTS = DATA / "outputs"
RECOVERED = DATA / "recovered"
POSE_NETWORKS = DATA / "pose-networks"
ABLATIONS = DATA / "ablations"
TABLE_1, TABLE_2, POSE = DATA / "table-1", DATA / "table-2", DATA / "pose"
REPORT = DATA / "report"
CASES, EMBEDDING, SWEEP = "cases.json", "t-sne.png", "gamma.png"  # in the tables' folders

# The held-out bare hands with synthetic markers, and the held-out hands of the two marked domains.
SYNTHETIC = "synthetic"
SETS: dict[str, Domain] = {SYNTHETIC: "markers", "markers": "markers", "objects": "objects"}
INPUT, FLOOR, TELEA, DIFF_RENDER, OURS = "input", "floor", "telea", "diff-render", "compact-full"
# What the pose network is trained on. The bare photos are the marked ones' twins.
POSE_TABLES = {
    "marked": MARKED / "pose",
    "recovered": RECOVERED / "all",
    "released": RECOVERED / "released",
    "bare": MARKED / "pose",
}
UNPAIRED = ("cyclegan", "ganerated", "h-gan", "uag", "cut")


def input_sets() -> dict[str, list[Sample]]:
    """The sets that have any hands."""
    return {name: samples for name in SETS if (samples := list(read_table(INPUTS / name)))}


def methods_on(name: str) -> dict[str, Path]:
    """The tables of each method that was run on a set, ours last."""
    tables = sorted((OUTPUTS / name).iterdir(), key=lambda table: (table.name.startswith("compact"), table.name))
    return {table.name: table for table in tables}
