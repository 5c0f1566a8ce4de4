import json
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from barehand.config import MODES, Domain
from barehand.execute.job import FITS, GATE, METRICS, MODELS, TRANSLATED, Job
from barehand.hand.sample import read_rejects
from barehand.media.images import encode_png
from barehand.publish.decisions import DROPPED, read_decisions
from barehand.report.page import Gallery, Outcome, SourceCounts, render_page
from barehand.seeds import seed_for
from barehand.sources.domains import Catalogue, catalogue
from barehand.store.shards import Row

PAPER_MODULES = ["saliency", "patch_saliency", "tokenizer", "sketcher", "sketcher_finetune", "translator"]
BRIEF_TRAINING = 5000  # pairs


def run_report(job: Job) -> None:
    params, crops = job.params, catalogue(job.params)
    galleries: dict[str, Gallery] = {domain: gallery for domain in MODES if (gallery := _gallery(job, crops, domain))}
    sources = {
        name: SourceCounts(source.domain, crops.counts(name), read_rejects(crops.folder(name)))
        for name, source in crops.sources.items()
    }
    modules = {"fit": FITS, "compact": MODELS / "compact"}
    for chain in params.chains:
        modules |= {f"{chain}, {module}": MODELS / chain / module for module in PAPER_MODULES}
    metrics = json.loads(METRICS.read_text())
    schedule = params.translator.schedule
    is_brief = bool(params.chains) and schedule.steps * schedule.batch < BRIEF_TRAINING
    page = render_page(params.release.name, _outcome(job, crops), metrics, galleries, sources, modules, is_brief)
    job.out.write_text(page, encoding="utf-8")


def _outcome(job: Job, crops: Catalogue) -> Outcome:
    rows = read_decisions(GATE)
    kept, dropped = ([row for row in rows if bool(row["reason"]) == is_dropped] for is_dropped in (False, True))
    return Outcome(
        translator=job.params.release.translator,
        splits=Counter((row["source"], row["split"]) for row in kept),
        reasons=Counter((row["source"], row["reason"]) for row in dropped),
        released=_before_and_after(job, crops, kept, lambda row: row["split"]),
        dropped=_before_and_after(job, crops, dropped, lambda row: row["reason"]),
        table=(GATE / DROPPED).as_posix(),
    )


def _before_and_after(job: Job, crops: Catalogue, rows: Sequence[Row], verdict: Callable[[Row], str]) -> Gallery:
    """A random sample, taken in turn from each source and reason, so that the rare ones are shown too."""
    taken: Counter[tuple[str, str]] = Counter()
    turns = {}
    for row in sorted(rows, key=lambda row: seed_for(row["id"])):
        taken[kind := (row["source"], row["reason"])] += 1
        turns[row["id"]] = taken[kind]
    chosen = {row["id"]: row for row in sorted(rows, key=lambda row: turns[row["id"]])[: job.params.report.gallery]}
    inputs, outputs = crops.named(chosen), crops.named(chosen, TRANSLATED / job.params.release.translator)
    return {
        f"{verdict(chosen[before.id])}: {before.id}": {
            "before": encode_png(before.decoded_image()),
            "after": encode_png(after.decoded_image()),
        }
        for before, after in zip(inputs, outputs, strict=True)
    }


def _gallery(job: Job, crops: Catalogue, domain: Domain) -> Gallery:
    outputs = {name: crops.tested(domain, TRANSLATED / name) for name in job.params.translators}
    gallery = {}
    for sample in islice(crops.tested(domain), job.params.report.gallery):
        recovered = {name: next(samples).image for name, samples in outputs.items()}
        pictures = {"input": encode_png(sample.decoded_image()), **recovered, "bare twin": sample.twin}
        gallery[sample.id] = {name: png for name, png in pictures.items() if isinstance(png, bytes)}
    return gallery
