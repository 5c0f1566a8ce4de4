from functools import cache, partial
from pathlib import Path

from barehand.device import pick_device
from barehand.recovery.translators import CompactModel
from barehand.stages.job import MODELS, Job
from barehand.stages.translating import translate_sources


def run(job: Job) -> None:
    translate_sources(job, "compact", partial(_model, MODELS / "compact", job.params.runtime.device))


@cache
def _model(folder: Path, device: str) -> CompactModel:
    return CompactModel(folder, pick_device(device))
