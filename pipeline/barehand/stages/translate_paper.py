from barehand.recovery.chain import paper_translator
from barehand.recovery.tables import translate_sources
from barehand.stages.domains import catalogue
from barehand.stages.job import Job
from barehand.stages.paper import chain


def run(job: Job) -> None:
    modules = chain(job)
    translator = paper_translator(modules.folder / "translator", modules)
    translate_sources(catalogue(job.params), translator, job.out, job.params.splits_to_translate(f"paper-{job.key}"))
