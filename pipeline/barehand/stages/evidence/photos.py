"""The photos that methods are given, and ours makes of them."""

from dataclasses import replace
from heapq import nsmallest

from barehand.config import MODES
from barehand.errors import BarehandError
from barehand.evidence.layout import FLOOR, MARKED, SETS, SYNTHETIC
from barehand.evidence.marking import marked
from barehand.evidence.methods import file_stem
from barehand.evidence.settings import Settings
from barehand.execute.job import Job, hand_model
from barehand.hand.sample import Sample, read_samples, read_table, write_samples, write_table
from barehand.media.images import encode_png
from barehand.progress import counted
from barehand.publish.quality import scores
from barehand.recovery.api import crop_translator
from barehand.render.fits import FitJob, fit_shard, with_fits
from barehand.seeds import seed_for
from barehand.sources.domains import catalogue
from barehand.sources.translation import translated
from barehand.train.stage import training_photos


def run_marked(job: Job, settings: Settings) -> None:
    labelled = (sample for sample in training_photos(job)("bare") if sample.has_pose)
    chosen = nsmallest(settings.marked_photos, labelled, key=lambda sample: seed_for(job.key, sample.id))
    if not chosen:
        raise BarehandError("the evidence needs training photos of bare hands that have keypoints")
    write_table(job.out, marked(chosen, getattr(settings.markers, job.key), job.params.seed))


def run_inputs(job: Job, settings: Settings) -> None:
    crops = catalogue(job.params)
    if not (bare := list(crops.tested("bare"))):
        raise BarehandError("the evidence needs held-out bare hands: add a source with `--domain bare --role test`")
    # The mesh only places the markers. Each photo is masked as its twin is.
    with_markers = marked(fitted(job, bare), settings.markers.table, job.params.seed)
    sets: dict[str, list[Sample]] = {mode: list(crops.tested(mode)) for mode in MODES}
    sets[SYNTHETIC] = [replace(after, mask=before.mask) for before, after in zip(bare, with_markers, strict=True)]
    floor = crops.floor(max(len(sets[mode]) for mode in MODES))
    for name, samples in (sets | {"bare": bare, FLOOR: floor}).items():
        write_table(job.out / name, samples)

    for name in SETS:  # for outside methods
        for sample in read_table(job.out / name):
            file = job.out / "images" / name / f"{file_stem(sample)}.png"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(encode_png(sample.decoded_image()))


def fitted(job: Job, samples: list[Sample]) -> list[Sample]:
    params, crops, fits = job.params, job.scratch / "crops.parquet", job.scratch / "fits.parquet"
    write_samples(crops, samples)
    fit_shard(hand_model(params), "mano" in params.hand_files, params.crops.size, params.fit, FitJob(crops), fits)
    return list(with_fits(samples, read_samples([fits])))


def run_recovered(job: Job, settings: Settings) -> None:
    """Every recovered photo, and those of them that a release would keep."""
    model, marked = crop_translator(settings.model, job.params.runtime.device), MARKED / "pose"
    write_table(job.out / "all", translated(counted(read_table(marked), "recover", "hands"), model, "markers"))
    pairs = counted(zip(read_table(marked), read_table(job.out / "all"), strict=True), "quality", "hands")
    margin = job.params.crops.margin
    write_table(job.out / "released", (after for before, after in pairs if not scores(before, after, margin)["doubt"]))
