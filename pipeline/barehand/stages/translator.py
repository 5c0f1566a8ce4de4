from itertools import islice

from barehand.recovery.chain import paper_translator
from barehand.recovery.module_scores import STRIPS, HeldOut, strips
from barehand.recovery.scores import gain_on_twins
from barehand.stages.domains import catalogue
from barehand.stages.job import Job
from barehand.stages.paper import chain, repeating, structure_of
from barehand.stages.scores import write_scores
from barehand.stages.training import renders, trained, training_pools
from barehand.train.frozen import Frozen
from barehand.train.pairs import DadBatches
from barehand.train.wrapper import paper_objective


def run(job: Job) -> None:
    settings, modules = job.params.translator, chain(job)
    batches = DadBatches(
        training_pools(job),
        job.params.paper.partner,
        pairs=settings.schedule.batch,
        judged=settings.schedule.batch if settings.paradigm == "cycle" else settings.dad.judged,
        objects=settings.removes.count("objects") / len(settings.removes),
        rendered=settings.rendered,
    )
    sketch = Frozen(modules.sketch, modules.cache)
    trained(job, lambda: paper_objective(sketch, settings), repeating(job, batches), settings.schedule)

    translator, crops, pictures = paper_translator(job.out, modules), catalogue(job.params), {}
    for mode in settings.removes:
        first = list(islice(crops.samples(mode, "test"), STRIPS)) or list(islice(renders(mode, "test"), STRIPS))
        strip = strips(modules.sketch, translator, HeldOut(first, structure_of(job), modules.device))
        pictures[f"{mode}-input-seen-patches-mask-structure-output"] = strip
    write_scores(
        job, gain_on_twins(translator, {mode: list(renders(mode, "test")) for mode in settings.removes}), pictures
    )
