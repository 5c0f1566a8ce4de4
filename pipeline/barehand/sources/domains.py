"""Which crop belongs to which domain and split."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import pyarrow as pa

from barehand.config import Domain, Domains, Role, Source
from barehand.seeds import seed_for
from barehand.sources.crops import read_samples
from barehand.sources.sample import Sample
from barehand.sources.splits import entry_for, held_out
from barehand.store.shards import read_rows, shard_paths, shards_in, write_shard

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
        rows.append(
            dict(
                zip(
                    SCHEMA.names,
                    (entry.id, entry.source, domain, split, room[domain, split] >= 0),
                    strict=True,
                )
            )
        )
    write_shard(shard_paths(out, 1)[0], SCHEMA, sorted(rows, key=lambda row: str(row["id"])))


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

    def samples(
        self, domain: Domain, split: str, roles: tuple[Role, ...] = ("train",), under: Path | None = None
    ) -> Iterator[Sample]:
        """The selected crops, by source name and then by frame; or their copies `under` a translator's folder."""
        for name, source in self.sources.items():
            if source.domain == domain and source.role in roles:
                for sample in read_samples(shards_in(under / name if under else self.folder(name))):
                    if self.split(sample) == split and sample.id not in self._passed_over:
                        yield sample

    def tested(self, domain: Domain, under: Path | None = None) -> Iterator[Sample]:
        """All that is scored: the held-out part of the `train` sources, and the whole of the `test` ones."""
        return self.samples(domain, "test", ("train", "test"), under)

    def counts(self, name: str) -> Counter[str]:
        """A source's crops by split."""
        role = self.sources[name].role
        ids = read_rows(shards_in(self.folder(name)), ["id"])
        return Counter(self._splits[row["id"]] if role == "train" else role for row in ids)
