"""The stages of the paper's chain. Their `foreach` key is the structure domain."""

from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import cast

import pyarrow as pa

from barehand.config import Domain, Structure
from barehand.evidence.rivals import paper_objective
from barehand.execute.job import MODELS, PRIORS, Job, write_scores
from barehand.hand.sample import Sample
from barehand.metrics.paired import gain_on_twins
from barehand.paper.chain import Chain, paper_translator
from barehand.paper.frozen import Dino, Frozen
from barehand.paper.saliency import PatchSaliency, PatchSaliencyObjective, SaliencyObjective
from barehand.paper.scores import STRIPS, HeldOut, patch_saliency_scores, saliency_scores, sketch_scores, strips
from barehand.paper.sketcher import FixedPointBatches, FixedPointObjective, Sketcher, SketcherObjective
from barehand.paper.tokenizer import PriorBatches, TokenizerObjective
from barehand.paper.views import Views
from barehand.render.maps import MAP_COLUMNS
from barehand.sources.domains import catalogue
from barehand.sources.translation import Translator, translate_sources
from barehand.store.arrow import ArrowRows
from barehand.store.shards import read_rows, shards_in
from barehand.train.batches import MakeBatch, Repeating
from barehand.train.device import pick_device
from barehand.train.pairs import DadBatches
from barehand.train.stage import (
    SamplesOf,
    device_of,
    real_objects,
    renders,
    spooled,
    trained,
    training_photos,
    training_pools,
    training_renders,
)
from barehand.train.weights import load_network

FROZEN_OUTPUTS = Path(".scratch/frozen-outputs")


def structure_of(job: Job) -> Structure:
    return cast(Structure, job.key)


def chain(job: Job) -> Chain:
    """Frozen networks' outputs are kept only if batches repeat; with fresh augmentation no input does."""
    paper = job.params.paper
    cache = FROZEN_OUTPUTS if paper.distinct_batches else None
    return Chain(MODELS / f"paper-{job.key}", paper.backbone, job.params.crops.size, device_of(job), cache)


def repeating(job: Job, make_batch: MakeBatch) -> MakeBatch:
    count = job.params.paper.distinct_batches
    return Repeating(make_batch, count, job.params.seed) if count else make_batch


def views(job: Job, batch: int, groups: dict[str, SamplesOf], usable: Callable[[Sample, Domain], bool]) -> Views:
    pools = [spooled(job, name, samples_of, structure_of(job), usable) for name, samples_of in groups.items()]
    return Views(pools, job.params.paper.partner, batch, real_objects(job))


def labelled_views(job: Job, batch: int) -> MakeBatch:
    """Images whose structure is known. The stages that use them see the same ones, and share DINO's tokens."""
    groups = {"renders": training_renders, "photos": training_photos(job)}
    return repeating(job, views(job, batch, groups, lambda sample, domain: getattr(sample, job.key) is not None))


def held_out(job: Job, domain: Domain) -> HeldOut:
    return HeldOut(list(renders(domain, "test")), structure_of(job), device_of(job))


def run_saliency(job: Job) -> None:
    settings = job.params.saliency
    # A dataset's own masks are the only exact ones of real hands, so they get a third of the draws.
    groups = {"renders": training_renders, "fitted": training_photos(job), "own": training_photos(job, fitted=False)}
    batches = views(job, settings.schedule.batch, groups, _shows_its_mask)
    objective = trained(job, lambda: SaliencyObjective(settings.width), batches, settings.schedule)
    write_scores(job, saliency_scores(objective.model, held_out(job, "markers")))


def _shows_its_mask(sample: Sample, domain: Domain) -> bool:
    """M is the visible hand, which a mask does not give if an object hides an unknown part of it."""
    return sample.mask is not None and (domain != "objects" or sample.cover is not None)


def run_patch_saliency(job: Job) -> None:
    settings, modules = job.params.patch_saliency, chain(job)
    backbone = Dino(modules.backbone, modules.size, blocks := job.params.paper.blocks).to(modules.device)
    dino, teacher = Frozen(backbone, modules.cache), Frozen(modules.saliency, modules.cache)
    objective = trained(
        job,
        lambda: PatchSaliencyObjective(PatchSaliency(backbone.width, settings.width, blocks), dino, teacher),
        labelled_views(job, settings.schedule.batch),
        settings.schedule,
    )
    write_scores(job, patch_saliency_scores(lambda images: objective.model(dino(images)), held_out(job, "markers")))


def run_tokenizer(job: Job) -> None:
    settings, structure = job.params.tokenizer, structure_of(job)
    # A scan has no parts and no texture coordinates.
    rows = (row for row in read_rows(shards_in(PRIORS)) if (structure, row["family"]) != ("iuv", "scan"))
    priors = ArrowRows.spooled(job.scratch / "priors.arrow", pa.schema(MAP_COLUMNS), rows)
    batches = PriorBatches(priors, structure, settings.schedule.batch)
    tokenizer = trained(job, lambda: TokenizerObjective(settings), batches, settings.schedule).model

    maps = held_out(job, "bare")
    rebuilt = maps.through(lambda batch: tokenizer.decoder(tokenizer(batch)), maps.structures)
    write_scores(job, maps.structure_error(rebuilt))


def run_sketcher(job: Job) -> None:
    settings, codes, modules = job.params.sketcher, job.params.tokenizer, chain(job)

    def build() -> SketcherObjective:
        token_width = modules.patch_saliency.config["token_width"]
        sketcher = Sketcher(token_width, settings.width, settings.depth, settings.masked, codes.codebook, codes.width)
        sketcher.decoder.load_state_dict(modules.tokenizer.decoder.state_dict())
        return SketcherObjective(sketcher, modules.eye, Frozen(modules.tokenizer, modules.cache), settings.token_loss)

    objective = trained(job, build, labelled_views(job, settings.schedule.batch), settings.schedule)
    write_scores(job, sketch_scores(modules.sketch_with(objective.model), held_out(job, "markers")))


def run_sketcher_finetune(job: Job) -> None:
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


def run_translator(job: Job) -> None:
    settings, modules = job.params.translator, chain(job)
    batches = DadBatches(
        training_pools(job, training_photos(job)),
        job.params.paper.partner,
        pairs=settings.schedule.batch,
        judged=settings.schedule.batch if settings.paradigm == "cycle" else settings.dad.judged,
        objects=settings.removes.count("objects") / len(settings.removes),
        rendered=settings.rendered,
        may_hold="objects" not in settings.removes,
    )
    trained(job, lambda: paper_objective(Frozen(modules.sketch), settings), batches, settings.schedule)

    translator, crops, pictures = paper_translator(job.out, modules), catalogue(job.params), {}
    for mode in settings.removes:
        first = list(islice(crops.samples(mode, "test"), STRIPS)) or list(islice(renders(mode, "test"), STRIPS))
        strip = strips(modules.sketch, translator, HeldOut(first, structure_of(job), modules.device))
        pictures[f"{mode}-input-seen-patches-mask-structure-output"] = strip
    write_scores(
        job, gain_on_twins(translator, {mode: list(renders(mode, "test")) for mode in settings.removes}), pictures
    )


def run_translate_paper(job: Job) -> None:
    params, name = job.params, f"paper-{job.key}"
    load = partial(_model, MODELS / name, params.paper.backbone, params.crops.size, params.runtime.device)
    translate_sources(job, name, load)


@cache
def _model(folder: Path, backbone: str, size: int, device: str) -> Translator:
    return paper_translator(folder / "translator", Chain(folder, backbone, size, pick_device(device)))
