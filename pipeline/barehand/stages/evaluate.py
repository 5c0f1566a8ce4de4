import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from barehand.config import MODES
from barehand.metrics.comparison import Features, Scores, census, feature_distances, unharmed_share
from barehand.metrics.feature_tables import write_features
from barehand.metrics.features import Extractor
from barehand.metrics.paired import twin_psnr
from barehand.sources.sample import Sample
from barehand.stages.devices import device_of, network_workers
from barehand.stages.domains import catalogue
from barehand.stages.job import TRANSLATED, Job


def run(job: Job) -> None:
    params, crops, workers = job.params, catalogue(job.params), network_workers(job)
    extractors = [Extractor(name, device_of(job)) for name in params.evaluate.extractors]

    def features(name: str, samples: Sequence[Sample]) -> Features:
        return write_features(samples, extractors, params.runtime.device, job.scratch / name, workers)

    bare = list(crops.tested("bare"))
    reference = features("bare", bare)
    floor = crops.floor(len(bare))
    metrics: Scores = {"extractors": {extractor.name: extractor.about for extractor in extractors}}
    metrics["bare"] = census(bare) | {
        "floor": census(floor) | feature_distances(features("floor", floor), reference),
        "unharmed": {
            name: unharmed_share(bare, list(crops.tested("bare", TRANSLATED / name)))
            for name in params.translators
            if bare
        },
    }
    for domain in MODES:
        if inputs := list(crops.tested(domain)):
            methods = {"input": inputs} | {
                name: _with_images(inputs, crops.tested(domain, TRANSLATED / name)) for name in params.translators
            }
            scores = {
                name: twin_psnr(samples) | feature_distances(features(f"{domain}-{name}", samples), reference)
                for name, samples in methods.items()
            }
            metrics[domain] = census(inputs) | {"methods": scores}
    job.out.write_text(json.dumps(metrics, indent=2))


def _with_images(inputs: Sequence[Sample], outputs: Iterable[Sample]) -> list[Sample]:
    """Every method is masked by its input's silhouette, so none gains by moving the hand's outline."""
    return [replace(before, image=after.image) for before, after in zip(inputs, outputs, strict=True)]
