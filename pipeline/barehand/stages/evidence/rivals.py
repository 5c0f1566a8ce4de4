"""Training the translators of Table 1 on equal budgets, and running every method."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

from barehand.compact.export import export_graphs
from barehand.compact.objective import CompactObjective
from barehand.compact.training import typical_crops
from barehand.errors import BarehandError
from barehand.evidence.layout import (
    DIFF_RENDER,
    FLOOR,
    INPUT,
    MARKED,
    OURS,
    OUTSIDE,
    RIVALS,
    SETS,
    TELEA,
    UNPAIRED,
    input_sets,
)
from barehand.evidence.marking import lifelike
from barehand.evidence.methods import from_folder, inpainted, rendered_over
from barehand.evidence.rivals import (
    AttentiveUNet,
    rival_objective,
)
from barehand.evidence.settings import Settings
from barehand.execute.job import Job
from barehand.hand.sample import Sample, read_table, write_table
from barehand.paper.chain import Chain, paper_translator, redrawing
from barehand.paper.frozen import Frozen
from barehand.paper.translator import WrapperObjective
from barehand.paper.unet import UNet
from barehand.progress import counted
from barehand.recovery.api import crop_translator
from barehand.sources.translation import Translator, translated
from barehand.stages.evidence.photos import fitted
from barehand.train.objective import Objective
from barehand.train.pairs import DadBatches
from barehand.train.stage import device_of, trained, training_photos, training_pools
from barehand.train.weights import load_network


def equal_batches(job: Job, settings: Settings, unpaired: int, varied: bool = True) -> DadBatches:
    """The marked photos include synthetic ones, so that unpaired methods meet the markers that they are tested on."""
    photos, budget = training_photos(job), settings.budget
    pools = training_pools(job, lambda d: chain(photos(d), read_table(MARKED / "table") if d == "markers" else []))
    batch, objects = budget.schedule.batch, budget.removes.count("objects") / len(budget.removes)
    partner = replace(lifelike(settings.markers.table), lifelike=varied)
    return DadBatches(pools, partner, batch, min(unpaired, batch), objects, may_hold=not objects)


def run_rival(job: Job, settings: Settings) -> None:
    budget, compact, crops = settings.budget, job.params.compact, job.params.crops

    def build() -> Objective:
        if job.key == "compact":
            return CompactObjective(compact, crops.size, crops.margin)
        return rival_objective(job.key, budget.width, budget.discriminator_width, budget.schedule.steps)

    if job.key in UNPAIRED:  # varied bare photos would show them marker-like things, which only pairs can explain
        batches = equal_batches(job, settings, budget.schedule.batch, varied=False)
    else:
        batches = equal_batches(job, settings, compact.dad.judged)
    schedule = replace(budget.schedule, learning_rate=settings.rivals[job.key])
    if isinstance(objective := trained(job, build, batches, schedule), CompactObjective):
        export_graphs(objective.network, job.out, typical_crops(batches))


def run_rival_paper(job: Job, settings: Settings) -> None:
    translator, sketch = job.params.translator, Frozen(chain_in(settings.chains[job.key], job).sketch)
    batches = equal_batches(job, settings, translator.dad.judged)
    trained(job, lambda: WrapperObjective(sketch, translator), batches, settings.budget.schedule)


def chain_in(folder: str, job: Job) -> Chain:
    return Chain(Path(folder), job.params.paper.backbone, job.params.crops.size, device_of(job))


def run_outputs(job: Job, settings: Settings) -> None:
    ours, rivals, sets = (
        crop_translator(settings.model, job.params.runtime.device),
        _rivals(job, settings),
        input_sets(),
    )
    outside = sorted(folder for folder in OUTSIDE.iterdir() if folder.is_dir())
    for folder in outside:
        if folder.name in {INPUT, FLOOR, TELEA, DIFF_RENDER, OURS, *rivals}:
            raise BarehandError(f"{folder} has the name of a built-in method; rename it")
        if not any((folder / name).is_dir() for name in sets):
            raise BarehandError(f"{folder} should hold a folder of outputs for any of: {', '.join(sets)}")

    for name, inputs in sets.items():
        outputs: dict[str, Iterable[Sample]] = {
            folder.name: from_folder(inputs, folder / name) for folder in outside if (folder / name).is_dir()
        }
        outputs[DIFF_RENDER] = map(rendered_over, inputs, fitted(job, inputs))
        if all(sample.cover for sample in inputs):
            outputs[TELEA] = map(inpainted, inputs)
        translators = {OURS: ours} | (rivals if SETS[name] in settings.budget.removes else {})
        outputs |= {method: translated(inputs, translator, SETS[name]) for method, translator in translators.items()}
        for method, samples in outputs.items():
            write_table(job.out / name / method, counted(samples, f"{name}, {method}", "hands"))


def _rivals(job: Job, settings: Settings) -> dict[str, Translator]:
    device = device_of(job)

    def rival(name: str) -> Translator:
        if name == "compact":
            return crop_translator(RIVALS / name, job.params.runtime.device)
        return redrawing(load_network(UNet, RIVALS / name, device, AttentiveUNet), device)

    translators = {name: rival(name) for name in settings.rivals}
    for name, folder in settings.chains.items():
        modules = chain_in(folder, job)
        translators[name] = paper_translator(RIVALS / name, modules)
        translators[f"{name}-full"] = paper_translator(modules.folder / "translator", modules)
    return translators
