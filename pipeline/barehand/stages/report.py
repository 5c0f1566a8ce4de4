import json
from itertools import islice

from barehand.config import MODES, Domain
from barehand.media.images import encode_png
from barehand.report.page import Gallery, SourceCounts, render_page
from barehand.sources.crops import read_rejects
from barehand.sources.domains import Catalogue
from barehand.stages.domains import catalogue
from barehand.stages.job import FITS, METRICS, MODELS, TRANSLATED, Job

PAPER_MODULES = ["saliency", "patch_saliency", "tokenizer", "sketcher", "sketcher_finetune", "translator"]


def run(job: Job) -> None:
    crops = catalogue(job.params)
    galleries: dict[str, Gallery] = {domain: gallery for domain in MODES if (gallery := _gallery(job, crops, domain))}
    sources = {
        name: SourceCounts(source.domain, crops.counts(name), read_rejects(crops.folder(name)))
        for name, source in crops.sources.items()
    }
    modules = {"fit": FITS, "compact": MODELS / "compact"}
    for chain in job.params.translators[1:]:
        modules |= {f"{chain}, {module}": MODELS / chain / module for module in PAPER_MODULES}
    page = render_page(job.params.release.name, json.loads(METRICS.read_text()), galleries, sources, modules)
    job.out.write_text(page, encoding="utf-8")


def _gallery(job: Job, crops: Catalogue, domain: Domain) -> Gallery:
    outputs = {name: crops.tested(domain, TRANSLATED / name) for name in job.params.translators}
    gallery = {}
    for sample in islice(crops.tested(domain), job.params.report.gallery):
        recovered = {name: next(samples).image for name, samples in outputs.items()}
        pictures = {"input": encode_png(sample.decoded_image()), **recovered, "bare twin": sample.twin}
        gallery[sample.id] = {name: png for name, png in pictures.items() if isinstance(png, bytes)}
    return gallery
