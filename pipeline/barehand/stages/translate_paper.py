from functools import cache, partial
from pathlib import Path

from barehand.device import pick_device
from barehand.recovery.chain import Chain, paper_translator
from barehand.recovery.translators import Translator
from barehand.stages.job import MODELS, Job
from barehand.stages.translating import translate_sources


def run(job: Job) -> None:
    params, name = job.params, f"paper-{job.key}"
    load = partial(_model, MODELS / name, params.paper.backbone, params.crops.size, params.runtime.device)
    translate_sources(job, name, load)


@cache
def _model(folder: Path, backbone: str, size: int, device: str) -> Translator:
    return paper_translator(folder / "translator", Chain(folder, backbone, size, pick_device(device)))
