import json

from barehand.evidence.layout import (
    CASES,
    EMBEDDING,
    INPUT,
    INPUTS,
    OURS,
    POSE,
    POSE_NETWORKS,
    RIVALS,
    SWEEP,
    TABLE_1,
    TABLE_2,
    methods_on,
)
from barehand.evidence.settings import Settings
from barehand.media.images import encode_png
from barehand.report.evidence import write_evidence
from barehand.report.figures import load_sections
from barehand.report.page import Gallery
from barehand.sources.crops import read_table
from barehand.stages.job import Job


def run(job: Job, settings: Settings) -> None:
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
