from barehand.config import Domain
from barehand.recovery.module_scores import saliency_scores
from barehand.sources.sample import Sample
from barehand.stages.job import Job
from barehand.stages.paper import held_out, views
from barehand.stages.scores import write_scores
from barehand.stages.training import trained, training_photos, training_renders
from barehand.train.saliency import SaliencyObjective


def run(job: Job) -> None:
    settings = job.params.saliency
    # A dataset's own masks are the only exact ones of real hands, so they get a third of the draws.
    groups = {"renders": training_renders, "fitted": training_photos(job), "own": training_photos(job, fitted=False)}
    batches = views(job, settings.schedule.batch, groups, _shows_its_mask)
    objective = trained(job, lambda: SaliencyObjective(settings.width), batches, settings.schedule)
    write_scores(job, saliency_scores(objective.model, held_out(job, "markers")))


def _shows_its_mask(sample: Sample, domain: Domain) -> bool:
    """M is the visible hand, which a mask does not give if an object hides an unknown part of it."""
    return sample.mask is not None and (domain != "objects" or sample.cover is not None)
