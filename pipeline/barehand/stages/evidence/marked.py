from heapq import nsmallest

from barehand.errors import BarehandError
from barehand.evidence.marking import marked
from barehand.evidence.settings import Settings
from barehand.seeds import seed_for
from barehand.sources.crops import write_table
from barehand.stages.job import Job
from barehand.stages.training import training_photos


def run(job: Job, settings: Settings) -> None:
    labelled = (sample for sample in training_photos(job)("bare") if sample.has_pose)
    chosen = nsmallest(settings.marked_photos, labelled, key=lambda sample: seed_for(job.key, sample.id))
    if not chosen:
        raise BarehandError("the evidence needs training photos of bare hands that have keypoints")
    write_table(job.out, marked(chosen, getattr(settings.markers, job.key), job.params.seed))
