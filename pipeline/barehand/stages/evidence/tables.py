"""The paper's two tables, and the page."""

import json
from collections.abc import Iterator
from itertools import islice

from barehand.config import MODES, Domain
from barehand.errors import BarehandError
from barehand.evidence.ablations import FULL, SKETCH_SCORES, TRANSLATED, gammas, variants
from barehand.evidence.contest import Contest, Entry, entries_of
from barehand.evidence.layout import (
    ABLATIONS,
    CASES,
    EMBEDDING,
    FLOOR,
    INPUT,
    INPUTS,
    OURS,
    POSE,
    POSE_NETWORKS,
    RIVALS,
    SWEEP,
    SYNTHETIC,
    TABLE_1,
    TABLE_2,
    input_sets,
    methods_on,
)
from barehand.evidence.marking import twins
from barehand.evidence.settings import Settings
from barehand.evidence.tables import distance_rows, psnr_rows, quality_rows, variant_rows, worst_first
from barehand.execute.job import Job
from barehand.hand.sample import Sample, read_table
from barehand.media.images import encode_png
from barehand.metrics.features import Extractor
from barehand.release.verdict import MIN_IMAGES
from barehand.report.figures import Cell, Row, Section, load_sections, save_sections
from barehand.report.page import Gallery, write_evidence
from barehand.report.plots import embedding, sweep
from barehand.sources.domains import catalogue
from barehand.train.stage import device_of

ON_TWINS = (
    "The {count} held-out bare photos, with synthetic markers. Each half is compared with the other half, bare, "
    "and the two results are averaged. The floor is the twins: what a perfect method would score."
)
ON_PHOTOS = "Compared with {count} held-out bare photos. The floor is bare training photos."
ON_METHODS = (
    "The gap is KID above the floor's; the unpaired methods are CycleGAN, its successors and CUT. Each of {rivals} had "
    "{steps} steps of {batch} crops, on the same photos and markers; a chain's sketcher was trained beforehand. "
    "The rows that end in -full were trained beforehand, outside this budget; {ours} is the model in the folder "
    "{model}. Telea is given the true mask, and Diff-Render the keypoints. "
    "FID is biased upward at small counts, so compare it within a table."
)
ON_QUALITY = (
    f"Of {OURS}. KID is by the first extractor, and under {MIN_IMAGES} images are too few for it. Tone is the "
    "individual typology angle of the bare twin, which dim light lowers as much as dark skin does."
)
NOTE = (
    "The paper's translator, in each variant's latest experiment, against {count} held-out bare photos. "
    "Each variant was trained once: intervals cover the choice of images, and not the luck of a training run."
)
SKETCH_COLUMNS = ("mask_iou", "normal_error_degrees", "hand_patches_hidden")


def run_table_1(job: Job, settings: Settings) -> None:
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


def run_table_2(job: Job, settings: Settings) -> None:
    done = [name for name in variants(settings) if (ABLATIONS / name).is_dir()]
    if FULL not in done:
        save_sections(
            [Section("Table 2", ("", ""), [], ["Not run yet. The command is: barehand evidence ablate"])],
            job.out,
        )
        return

    crops, extractors, sections = catalogue(job.params), extractors_of(job), []
    contest = Contest(Entry.of(crops.tested("bare"), extractors), settings.resamples)
    for mode in MODES:
        if inputs := list(crops.tested(mode)):
            tables = {INPUT: inputs} | {name: _outputs(job, name, mode, inputs) for name in done}
            entries = entries_of(mode, tables, extractors)
            rows, note = list(variant_rows(contest, entries, FULL)), NOTE.format(count=len(contest.bare))
            sections.append(Section(f"Table 2: {mode}", ("extractor", "variant"), rows, [note]))

    swept = {job.params.sketcher.masked: FULL} | {g: name for name, g in gammas(settings).items() if name in done}
    rows = [_sketch_row(gamma, name) for gamma, name in sorted(swept.items())]
    note = f"On {job.params.renders.test} held-out renders with markers."
    save_sections([*sections, Section("The sketcher by gamma", ("gamma", "variant"), rows, [note])], job.out)
    results = {column: [float(row.cells[column].value) for row in rows] for column in rows[0].cells}
    (job.out / SWEEP).write_bytes(sweep("gamma", sorted(swept), results))


def _outputs(job: Job, variant: str, mode: Domain, inputs: list[Sample]) -> Iterator[Sample]:
    outputs = list(catalogue(job.params).tested(mode, ABLATIONS / variant / TRANSLATED))
    if [(sample.id, sample.size) for sample in outputs] != [(sample.id, sample.size) for sample in inputs]:
        raise BarehandError(f"variant {variant} was run on other crops: run `barehand evidence ablate` again")
    yield from outputs


def _sketch_row(gamma: float, variant: str) -> Row:
    scores = json.loads((ABLATIONS / variant / SKETCH_SCORES).read_text())
    return Row(f"{gamma:g}", variant, {name.replace("_", " "): Cell(scores[name], ",.3f") for name in SKETCH_COLUMNS})


def run_report(job: Job, settings: Settings) -> None:
    sections = [section for folder in (TABLE_1, POSE, TABLE_2) for section in load_sections(folder)]
    plots = {"The sweep of gamma": TABLE_2 / SWEEP, "t-SNE of the domains": TABLE_1 / EMBEDDING}
    galleries = {
        f"{kind} cases of {OURS}: {name}": _gallery(name, ids)
        for name, kinds in json.loads((TABLE_1 / CASES).read_text()).items()
        for kind, ids in kinds.items()
    }
    models = {name: RIVALS / name for name in [*settings.rivals, *settings.chains]}
    models |= {f"pose network, {seed.parent.name} photos": seed for seed in sorted(POSE_NETWORKS.glob("*/seed-0"))}
    drawn = {caption: path.read_bytes() for caption, path in plots.items() if path.exists()}
    write_evidence(job.out / "index.html", f"{job.params.release.name}: evidence", sections, drawn, galleries, models)


def _gallery(name: str, ids: list[str]) -> Gallery:
    gallery: Gallery = {id: {} for id in ids}
    for method, table in {INPUT: INPUTS / name, **methods_on(name)}.items():
        for sample in (sample for sample in read_table(table) if sample.id in gallery):
            gallery[sample.id][method] = encode_png(sample.decoded_image())
            if method == OURS and isinstance(sample.twin, bytes):
                gallery[sample.id]["bare twin"] = sample.twin
    return gallery
