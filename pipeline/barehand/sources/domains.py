"""Which crop belongs to which domain and split."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa

from barehand.config import Domain, Domains, Source
from barehand.seeds import seed_for
from barehand.sources.crops import read_samples
from barehand.sources.sample import Sample
from barehand.sources.splits import entry_for, held_out
from barehand.store.shards import read_rows, shard_path, shards_in, write_shard

SCHEMA = pa.schema([(name, pa.string()) for name in ("id", "source", "domain", "split")] + [("selected", pa.bool_())])


def crops_folder(crops: Path, name: str, source: Source) -> Path:
    """A folder for each role lets training depend on the `train` one alone."""
    return crops / source.role / name


def write_domains(crops: Path, sources: Mapping[str, Source], settings: Domains, seed: int, out: Path) -> None:
    """Split the `train` sources, and select at most the stated number of crops for each domain and split."""
    training = {name: source for name, source in sources.items() if source.role == "train"}
    shards = [shard for name in sorted(training) for shard in shards_in(crops_folder(crops, name, training[name]))]
    columns = ["id", "source", "subject", "sequence", "frame", "image", "inside"]
    entries = [entry_for(sample) for sample in read_samples(shards, columns)]
    test_ids = held_out(entries, settings.test_share, seed)

    room = {(source.domain, "train"): settings.max_train for source in training.values()}
    room |= {(source.domain, "test"): settings.max_test for source in training.values()}
    rows = []
    for entry in sorted(entries, key=lambda entry: seed_for(seed, entry.id)):
        domain, split = training[entry.source].domain, "test" if entry.id in test_ids else "train"
        room[domain, split] -= 1
        rows.append(dict(zip(SCHEMA.names, (entry.id, entry.source, domain, split, room[domain, split] >= 0), strict=True)))
    write_shard(shard_path(out, 0), SCHEMA, sorted(rows, key=lambda row: str(row["id"])))


class Catalogue:
    """A workspace's crops by domain and split."""

    def __init__(self, crops: Path, domains: Path, sources: Mapping[str, Source]) -> None:
        self.crops = crops
        self.sources = dict(sorted(sources.items()))
        index = list(read_rows(shards_in(domains)))
        self._splits = {row["id"]: row["split"] for row in index}
        self._passed_over = {row["id"] for row in index if not row["selected"]}

    def folder(self, name: str) -> Path:
        return crops_folder(self.crops, name, self.sources[name])

    def split(self, sample: Sample) -> str:
        """`train` or `test`; for a source of another role, that role."""
        role = self.sources[sample.source].role
        return self._splits[sample.id] if role == "train" else role

    def is_selected(self, sample: Sample, split: str) -> bool:
        return self.split(sample) == split and sample.id not in self._passed_over

    def samples(self, domain: Domain, split: str, roles: tuple[str, ...] = ("train",)) -> Iterator[Sample]:
        """The selected crops, in order of source name and then of frame."""
        for name, source in self.sources.items():
            if source.domain == domain and source.role in roles:
                crops = read_samples(shards_in(self.folder(name)))
                yield from (sample for sample in crops if self.is_selected(sample, split))
