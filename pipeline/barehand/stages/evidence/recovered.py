from pathlib import Path

from barehand.evidence.layout import MARKED
from barehand.evidence.settings import Settings
from barehand.progress import counted
from barehand.recovery.tables import translated
from barehand.recovery.translators import CompactModel
from barehand.sources.crops import read_table, write_table
from barehand.stages.devices import device_of
from barehand.stages.job import Job


def run(job: Job, settings: Settings) -> None:
    model = CompactModel(Path(settings.model), device_of(job))
    write_table(job.out, translated(counted(read_table(MARKED / "pose"), "recover", "hands"), model, "markers"))
