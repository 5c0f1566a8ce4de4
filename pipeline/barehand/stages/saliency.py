from barehand.config import Domain
from barehand.recover.module_scores import saliency_scores
from barehand.sources.sample import Sample
from barehand.stages.job import Job
from barehand.stages.paper import held_out, views
from barehand.stages.scores import write_scores
from barehand.stages.training import trained
from barehand.train.saliency import SaliencyObjective


def run(job: Job) -> None:
    settings = job.params.saliency
    batches = views(job, settings.schedule.batch, _shows_its_mask)
    objective = trained(job, lambda: SaliencyObjective(settings.width), batches, settings.schedule)
    write_scores(job, saliency_scores(objective.model, held_out(job, "markers")))


def _shows_its_mask(sample: Sample, domain: Domain) -> bool:
    """M is the visible hand, which a mask does not give if an object hides an unknown part of it."""
    return sample.mask is not None and (domain != "objects" or sample.cover is not None)
