from dataclasses import replace

from barehand.config import MODES
from barehand.errors import BarehandError
from barehand.evidence.layout import FLOOR, SETS, SYNTHETIC
from barehand.evidence.marking import marked
from barehand.evidence.methods import file_stem
from barehand.evidence.settings import Settings
from barehand.media.images import encode_png
from barehand.render.fits import FitJob, fit_shard, with_fits
from barehand.sources.crops import read_samples, read_table, write_samples, write_table
from barehand.sources.sample import Sample
from barehand.stages.domains import catalogue
from barehand.stages.job import Job, hand_model


def run(job: Job, settings: Settings) -> None:
    crops = catalogue(job.params)
    if not (bare := list(crops.tested("bare"))):
        raise BarehandError("the evidence needs held-out bare hands: add a source with `--domain bare --role test`")
    # The mesh only places the markers. Each photo is masked as its twin is.
    with_markers = marked(_fitted(job, bare), settings.markers.table, job.params.seed)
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


def _fitted(job: Job, samples: list[Sample]) -> list[Sample]:
    params, crops, fits = job.params, job.scratch / "crops.parquet", job.scratch / "fits.parquet"
    write_samples(crops, samples)
    fit_shard(hand_model(params), "mano" in params.hand_files, params.crops.size, params.fit, FitJob(crops), fits)
    return list(with_fits(samples, read_samples([fits])))
