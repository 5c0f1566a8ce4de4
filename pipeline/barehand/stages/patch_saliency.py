from barehand.recovery.module_scores import patch_saliency_scores
from barehand.stages.job import Job
from barehand.stages.paper import chain, held_out, labelled_views
from barehand.stages.scores import write_scores
from barehand.stages.training import trained
from barehand.train.frozen import Frozen
from barehand.train.saliency import PatchSaliencyObjective


def run(job: Job) -> None:
    settings, modules = job.params.patch_saliency, chain(job)
    dino, teacher = Frozen(modules.dino, modules.cache), Frozen(modules.saliency, modules.cache)
    objective = trained(
        job,
        lambda: PatchSaliencyObjective(dino, teacher, modules.dino.width, settings.width),
        labelled_views(job, settings.schedule.batch),
        settings.schedule,
    )
    write_scores(job, patch_saliency_scores(lambda images: objective.model(dino(images)), held_out(job, "markers")))
