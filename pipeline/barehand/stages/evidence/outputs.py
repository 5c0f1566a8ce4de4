from collections.abc import Iterable
from pathlib import Path

from barehand.errors import BarehandError
from barehand.evidence.layout import FLOOR, INPUT, OURS, OUTSIDE, RIVALS, SETS, TELEA, input_sets
from barehand.evidence.methods import from_folder, inpainted
from barehand.evidence.settings import Settings
from barehand.nets.unet import UNet
from barehand.progress import counted
from barehand.recovery.chain import paper_translator, redrawing
from barehand.recovery.tables import translated
from barehand.recovery.translators import CompactModel, Translator
from barehand.sources.crops import write_table
from barehand.sources.sample import Sample
from barehand.stages.devices import device_of
from barehand.stages.evidence.rival_paper import chain_in
from barehand.stages.job import Job
from barehand.train.weights import load_network


def run(job: Job, settings: Settings) -> None:
    ours, rivals, sets = CompactModel(Path(settings.model), device_of(job)), _rivals(job, settings), input_sets()
    outside = sorted(folder for folder in OUTSIDE.iterdir() if folder.is_dir())
    for folder in outside:
        if folder.name in {INPUT, FLOOR, TELEA, OURS, *rivals}:
            raise BarehandError(f"{folder} has the name of a built-in method; rename it")
        if not any((folder / name).is_dir() for name in sets):
            raise BarehandError(f"{folder} should hold a folder of outputs for any of: {', '.join(sets)}")

    for name, inputs in sets.items():
        outputs: dict[str, Iterable[Sample]] = {
            folder.name: from_folder(inputs, folder / name) for folder in outside if (folder / name).is_dir()
        }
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
            return CompactModel(RIVALS / name, device)
        return redrawing(load_network(UNet, RIVALS / name, device), device)

    papers = {name: paper_translator(RIVALS / name, chain_in(folder, job)) for name, folder in settings.chains.items()}
    return {name: rival(name) for name in settings.rivals} | papers
