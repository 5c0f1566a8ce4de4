"""A source's table of crops, and its table of rejects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from barehand.config import Crops
from barehand.errors import BarehandError
from barehand.hand.detector import shared_detector
from barehand.media.video import Frame
from barehand.progress import notice
from barehand.sources.crop import crop
from barehand.sources.sample import REJECT_SCHEMA, SCHEMA, Reject, Sample
from barehand.store.parallel import map_shards
from barehand.store.shards import count_rows, read_rows, rows_per_shard, shard_paths, shards_in, write_shard


def write_crops(listed: Sequence[Sample | Reject], root: Path, settings: Crops, out: Path, workers: int = 0) -> None:
    """Every listed hand ends up in a shard of `out` or in one of `out/rejects`."""
    rows = rows_per_shard(settings.size)
    jobs = [listed[start : start + rows] for start in range(0, len(listed), rows)]
    map_shards(partial(_crop_shard, root, settings), jobs, shard_paths(out, len(jobs)), "crops", workers)

    rejects = read_rejects(out)
    if not rejects and not count_rows(shards_in(out)):
        raise BarehandError(f"no hand was found in {root}")
    if not rejects:
        return
    examples = "".join(f"\n  {root / reject.file}: {reject.reason}" for reject in rejects[:5])
    summary = f"rejected {len(rejects)} of {len(listed)} hands in {root}{examples}"
    if len(rejects) == len(listed) or len(rejects) > settings.max_rejected * len(listed):
        for shard in shards_in(out):
            shard.unlink()  # the cause may be one that passes, such as permissions: try them all again
        raise BarehandError(f"{summary}\nThat is more than crops.max_rejected ({settings.max_rejected:.0%}) allows.")
    notice(summary)


def read_samples(shards: Iterable[Path], columns: Sequence[str] | None = None) -> Iterator[Sample]:
    return map(Sample.from_row, read_rows(shards, columns))


def write_samples(shard: Path, samples: Iterable[Sample]) -> int:
    return write_shard(shard, SCHEMA, map(Sample.to_row, samples))


def read_rejects(table: Path) -> list[Reject]:
    return [Reject(**row) for row in read_rows(shards_in(table / "rejects"))]


def crops_or_rejects(listed: Sample | Reject, root: Path, size: int, margin: float) -> list[Sample | Reject]:
    """One result; or for a frame without labels, one for each hand that the detector finds, which may be none."""
    if isinstance(listed, Reject):
        return [listed]
    try:
        hands = _detected(listed) if listed.estimated == "keypoints" else [listed]
        return [crop(hand, size, margin) for hand in hands]
    except (BarehandError, OSError) as error:
        file = listed.image.path if isinstance(listed.image, Frame) else cast(Path, listed.image)
        return [Reject(listed.id, file.relative_to(root if root.is_dir() else root.parent).as_posix(), str(error))]


def _detected(frame: Sample) -> list[Sample]:
    hands = shared_detector().find(cast(Frame, frame.image).rgb())
    return [replace(frame, id=f"{frame.id}#{index}", keypoints=hand) for index, hand in enumerate(hands)]


def _crop_shard(root: Path, settings: Crops, listed: Sequence[Sample | Reject], shard: Path) -> None:
    results = [result for entry in listed for result in crops_or_rejects(entry, root, settings.size, settings.margin)]
    rejects = (result._asdict() for result in results if isinstance(result, Reject))
    write_shard(shard.parent / "rejects" / shard.name, REJECT_SCHEMA, rejects)
    write_samples(shard, (result for result in results if isinstance(result, Sample)))
