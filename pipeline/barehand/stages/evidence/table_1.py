import json
from itertools import islice

from barehand.evidence.contest import Contest, Entry, entries_of
from barehand.evidence.layout import CASES, EMBEDDING, FLOOR, INPUT, INPUTS, OURS, SYNTHETIC, input_sets, methods_on
from barehand.evidence.marking import twins
from barehand.evidence.settings import Settings
from barehand.evidence.tables import distance_rows, psnr_rows, quality_rows, worst_first
from barehand.metrics.features import Extractor
from barehand.metrics.verdict import MIN_IMAGES
from barehand.report.figures import Row, Section, save_sections
from barehand.report.plots import embedding
from barehand.sources.crops import read_table
from barehand.stages.devices import device_of
from barehand.stages.job import Job

ON_TWINS = (
    "The {count} held-out bare photos, with synthetic markers. Each half is compared with the other half, bare, "
    "and the two results are averaged. The floor is the twins: what a perfect method would score."
)
ON_PHOTOS = "Compared with {count} held-out bare photos. The floor is bare training photos."
ON_METHODS = (
    "The gap is KID above the floor's; the best unpaired method is CycleGAN or CUT. Each of {rivals} had "
    "{steps} steps of {batch} crops, on the same photos and markers; a chain's sketcher was trained beforehand. "
    "{ours} is the model in the folder {model}, trained beforehand: it is outside this budget. "
    "Telea is given the true mask. FID is biased upward at small counts, so compare it within a table."
)
ON_QUALITY = (
    f"Of {OURS}. KID is by the first extractor, and under {MIN_IMAGES} images are too few for it. Tone is the "
    "individual typology angle of the bare twin, which dim light lowers as much as dark skin does."
)


def run(job: Job, settings: Settings) -> None:
    extractors = extractors_of(job)
    bare = Entry.of(read_table(INPUTS / "bare"), extractors)
    sections, plotted, cases = [], {"bare": bare}, {}
    errors: list[Row] = []
    quality: list[Row] = []
    for name, inputs in input_sets().items():
        contest = Contest(bare, settings.resamples, is_twinned=name == SYNTHETIC)
        floor = twins(inputs) if contest.is_twinned else islice(read_table(INPUTS / FLOOR), len(inputs))
        tables = {INPUT: inputs, **{method: read_table(t) for method, t in methods_on(name).items()}, FLOOR: floor}
        entries = entries_of(name, tables, extractors)

        note = (ON_TWINS if contest.is_twinned else ON_PHOTOS).format(count=len(bare))
        rows = list(distance_rows(contest, entries))
        sections.append(Section(f"Table 1: {name}", ("extractor", "method"), rows, [note]))
        errors += psnr_rows(name, contest, entries)
        quality += quality_rows(name, contest, inputs, entries[INPUT], entries[OURS])
        plotted |= {name: entries[INPUT], f"{name}, recovered": entries[OURS]}
        ranked = [inputs[index].id for index in worst_first(contest, entries[OURS])]
        middle = max(0, (len(ranked) - settings.gallery) // 2)
        cases[name] = {"Typical": ranked[middle:][: settings.gallery], "Worst": ranked[: settings.gallery]}

    rivals = ", ".join([*settings.rivals, *settings.chains])
    about = ON_METHODS.format(rivals=rivals, ours=OURS, model=settings.model, **vars(settings.budget.schedule))
    sections[0].notes.append(about)
    sections.append(Section("Error under the marks, against the bare twin", ("set", "method"), errors, []))
    sections.append(Section("Quality by source and skin tone", ("set", "hands"), quality, [ON_QUALITY]))
    save_sections(sections, job.out)
    (job.out / CASES).write_text(json.dumps(cases))
    features = {e.name: {name: entry.features[e.name] for name, entry in plotted.items()} for e in extractors}
    (job.out / EMBEDDING).write_bytes(embedding(features))


def extractors_of(job: Job) -> list[Extractor]:
    return [Extractor(name, device_of(job)) for name in job.params.evaluate.extractors]
