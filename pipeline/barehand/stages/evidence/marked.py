from heapq import nsmallest

from barehand.errors import BarehandError
from barehand.evidence.layout import write_table
from barehand.evidence.marking import marked
from barehand.evidence.settings import Settings
from barehand.metrics.pck import has_pose
from barehand.seeds import seed_for
from barehand.stages.job import Job
from barehand.stages.training import training_photos


def run(job: Job, settings: Settings) -> None:
    labelled = filter(has_pose, training_photos(job)("bare"))
    chosen = nsmallest(settings.marked_photos, labelled, key=lambda sample: seed_for(job.key, sample.id))
    if not chosen:
        raise BarehandError("the evidence needs training photos of bare hands that have keypoints")
    write_table(job.out, marked(chosen, getattr(settings.markers, job.key), job.params.seed))
