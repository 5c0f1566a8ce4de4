from barehand.nets.sketcher import Sketcher
from barehand.recovery.module_scores import sketch_scores
from barehand.stages.job import Job
from barehand.stages.paper import chain, held_out, labelled_views, repeating, views
from barehand.stages.scores import write_scores
from barehand.stages.training import trained, training_photos
from barehand.train.frozen import Frozen
from barehand.train.sketcher import FixedPointBatches, FixedPointObjective
from barehand.train.weights import load_network


def run(job: Job) -> None:
    settings, modules = job.params.sketcher_finetune, chain(job)
    sketcher = load_network(Sketcher, modules.folder / "sketcher", modules.device)
    tokenizer, kind = Frozen(modules.tokenizer, modules.cache), job.params.sketcher.token_loss
    any_photo = views(job, settings.unlabelled, {"unlabelled": training_photos(job)}, lambda sample, domain: True)
    objective = trained(
        job,
        lambda: FixedPointObjective(sketcher, modules.eye, tokenizer, kind, settings),
        FixedPointBatches(labelled_views(job, settings.schedule.batch), repeating(job, any_photo)),
        settings.schedule,
    )
    write_scores(job, sketch_scores(modules.sketch_with(objective.model), held_out(job, "markers")))
