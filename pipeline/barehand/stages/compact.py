from barehand.config import MODES
from barehand.recover.scores import gain_on_twins
from barehand.recover.translators import compact_translator
from barehand.stages.job import Job
from barehand.stages.scores import write_scores
from barehand.stages.training import device_of, renders, trained, training_pools
from barehand.train.compact import CompactObjective
from barehand.train.pairs import DadBatches


def run(job: Job) -> None:
    settings = job.params.compact
    batches = DadBatches(
        training_pools(job),
        settings.partner,
        pairs=settings.schedule.batch,
        judged=settings.dad.judged,
        rendered=settings.rendered,
        untouched=settings.untouched,
    )
    trained(job, lambda: CompactObjective(settings), batches, settings.schedule)
    held_out = {mode: list(renders(mode, "test")) for mode in MODES}
    write_scores(job, gain_on_twins(compact_translator(job.out, device_of(job)), held_out))
