import json
from heapq import nsmallest

from barehand.config import MODES
from barehand.device import pick_device
from barehand.metrics.comparison import Scores, census, domain_scores, set_distances, unharmed_share
from barehand.metrics.features import Extractor
from barehand.seeds import seed_for
from barehand.stages.domains import catalogue
from barehand.stages.job import TRANSLATED, Job


def run(job: Job) -> None:
    params, crops = job.params, catalogue(job.params)
    extractors = [Extractor(name, pick_device(params.runtime.device)) for name in params.evaluate.extractors]
    metrics: Scores = {"extractors": {extractor.name: extractor.about for extractor in extractors}}

    bare = list(crops.tested("bare"))
    floor = nsmallest(len(bare), crops.samples("bare", "train"), key=lambda sample: seed_for(sample.id))
    metrics["bare"] = census(bare) | {
        "floor": census(floor) | set_distances(floor, bare, extractors),
        "unharmed": {
            name: unharmed_share(bare, list(crops.tested("bare", TRANSLATED / name)))
            for name in params.translators
            if bare
        },
    }
    for domain in MODES:
        if inputs := list(crops.tested(domain)):
            outputs = {name: list(crops.tested(domain, TRANSLATED / name)) for name in params.translators}
            metrics[domain] = domain_scores(inputs, outputs, bare, extractors)
    job.out.write_text(json.dumps(metrics, indent=2))
