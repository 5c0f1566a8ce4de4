from functools import partial

from barehand.recovery.translators import kept_model
from barehand.stages.job import MODELS, Job
from barehand.stages.translating import translate_sources


def run(job: Job) -> None:
    translate_sources(job, "compact", partial(kept_model, MODELS / "compact", job.params.runtime.device))
