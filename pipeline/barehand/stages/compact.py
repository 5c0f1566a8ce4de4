from barehand.config import MODES
from barehand.recovery.scores import gain_on_twins
from barehand.recovery.translators import CompactModel, compact_network, model_folder
from barehand.stages.devices import device_of
from barehand.stages.job import Job
from barehand.stages.scores import write_scores
from barehand.stages.training import renders, trained, training_pools
from barehand.train.compact import CompactObjective, compact_batches


def run(job: Job) -> None:
    settings, crops = job.params.compact, job.params.crops
    start = compact_network(model_folder(settings.start), device_of(job)) if settings.start else None
    batches = compact_batches(training_pools(job), settings)
    trained(job, lambda: CompactObjective(settings, crops.size, crops.margin, start), batches, settings.schedule)
    held_out = {mode: list(renders(mode, "test")) for mode in MODES}
    write_scores(job, gain_on_twins(CompactModel(job.out, device_of(job)), held_out))
