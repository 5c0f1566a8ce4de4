import pyarrow as pa

from barehand.render.maps import MAP_COLUMNS
from barehand.stages.job import PRIORS, Job
from barehand.stages.paper import held_out, structure_of
from barehand.stages.scores import write_scores
from barehand.stages.training import trained
from barehand.store.shards import read_rows, shards_in
from barehand.store.spool import Spool
from barehand.train.tokenizer import PriorBatches, TokenizerObjective


def run(job: Job) -> None:
    settings, structure = job.params.tokenizer, structure_of(job)
    # A scan has no parts and no texture coordinates.
    rows = (row for row in read_rows(shards_in(PRIORS)) if (structure, row["family"]) != ("iuv", "scan"))
    priors = Spool(job.scratch / "priors.arrow", pa.schema(MAP_COLUMNS), rows)
    batches = PriorBatches(priors, structure, settings.schedule.batch)
    tokenizer = trained(job, lambda: TokenizerObjective(settings), batches, settings.schedule).model

    maps = held_out(job, "bare")
    rebuilt = maps.through(lambda batch: tokenizer.decoder(tokenizer(batch)), maps.structures)
    write_scores(job, maps.structure_error(rebuilt))
