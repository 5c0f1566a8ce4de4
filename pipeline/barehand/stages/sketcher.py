from barehand.nets.sketcher import Sketcher
from barehand.recovery.module_scores import sketch_scores
from barehand.stages.job import Job
from barehand.stages.paper import chain, held_out, labelled_views
from barehand.stages.scores import write_scores
from barehand.stages.training import trained
from barehand.train.frozen import Frozen
from barehand.train.sketcher import SketcherObjective


def run(job: Job) -> None:
    settings, codes, modules = job.params.sketcher, job.params.tokenizer, chain(job)

    def build() -> SketcherObjective:
        sketcher = Sketcher(
            modules.dino.width, settings.width, settings.depth, settings.masked, codes.codebook, codes.width
        )
        sketcher.decoder.load_state_dict(modules.tokenizer.decoder.state_dict())
        return SketcherObjective(sketcher, modules.eye, Frozen(modules.tokenizer, modules.cache), settings.token_loss)

    objective = trained(job, build, labelled_views(job, settings.schedule.batch), settings.schedule)
    write_scores(job, sketch_scores(modules.sketch_with(objective.model), held_out(job, "markers")))
