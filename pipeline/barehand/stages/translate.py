from barehand.device import pick_device
from barehand.recovery.tables import translate_sources
from barehand.recovery.translators import CompactModel
from barehand.stages.domains import catalogue
from barehand.stages.job import MODELS, Job


def run(job: Job) -> None:
    translator = CompactModel(MODELS / "compact", pick_device(job.params.runtime.device))
    translate_sources(catalogue(job.params), translator, job.out, job.params.splits_to_translate("compact"))
