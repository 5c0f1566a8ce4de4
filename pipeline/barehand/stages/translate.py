from barehand.device import pick_device
from barehand.recover.tables import translate_sources
from barehand.recover.translators import compact_translator
from barehand.stages.domains import catalogue
from barehand.stages.job import MODELS, Job


def run(job: Job) -> None:
    translator = compact_translator(MODELS / "compact", pick_device(job.params.runtime.device))
    translate_sources(catalogue(job.params), translator, job.out, job.params.splits_to_translate("compact"))
