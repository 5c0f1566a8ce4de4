from pathlib import Path

from barehand.evidence.layout import MARKED
from barehand.evidence.settings import Settings
from barehand.progress import counted
from barehand.recovery.tables import translated
from barehand.recovery.translators import CompactModel
from barehand.release.quality import scores
from barehand.sources.crops import read_table, write_table
from barehand.stages.devices import device_of
from barehand.stages.job import Job


def run(job: Job, settings: Settings) -> None:
    """Every recovered photo, and those of them that a release would keep."""
    model, marked = CompactModel(Path(settings.model), device_of(job)), MARKED / "pose"
    write_table(job.out / "all", translated(counted(read_table(marked), "recover", "hands"), model, "markers"))
    pairs = counted(zip(read_table(marked), read_table(job.out / "all"), strict=True), "quality", "hands")
    margin = job.params.crops.margin
    write_table(job.out / "released", (after for before, after in pairs if not scores(before, after, margin)["doubt"]))
