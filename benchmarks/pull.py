"""`pull` against plain boto3 downloads from the same server on loopback, and how long the light commands take.

The server is SeaweedFS if BAREHAND_TEST_WEED names its program, and otherwise moto, which is slow enough to hide a gap.
Every contender is a whole process, and only `pull` computes checksums.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import boto3

from barehand.release.manifest import File, Manifest
from barehand.release.registry import Registry
from timing import Row, process_seconds

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import conftest  # noqa: F401  (puts dummy keys in place of the user's)
from s3_servers import WEED, seaweed, serving, strict_moto

DATASETS = {"large": (4, 128), "small": (100, 0.5)}  # how many shards, of how many MB
VERSIONS = 30
ROUNDS = 3
PLAIN = """
import boto3, os, sys
from botocore.config import Config
from concurrent.futures import ThreadPoolExecutor

name, out, threads = sys.argv[1:]
s3 = boto3.client("s3", config=Config(max_pool_connections=64))
keys = [item["Key"] for item in s3.list_objects_v2(Bucket="bench", Prefix=f"{name}/data/")["Contents"]]
os.mkdir(out)
with ThreadPoolExecutor(int(threads)) as pool:
    list(pool.map(lambda key: s3.download_file("bench", key, f"{out}/{os.path.basename(key)}"), keys))
"""


def publish(name: str, shards: int, megabytes: float, folder: Path) -> None:
    """Random bytes, which like PNGs do not compress."""
    (folder / "data").mkdir(parents=True)
    paths = [f"data/train-{index}.parquet" for index in range(shards)]
    for path in paths:
        (folder / path).write_bytes(os.urandom(int(megabytes * 1e6)))
    Manifest([File.of(folder, path) for path in paths], {"train": shards}).write_to(folder)
    Registry("s3://bench", name).publish(folder, None)
    shutil.rmtree(folder)


def rows(scratch: Path) -> Iterator[Row]:
    with seaweed(scratch) if WEED else serving(strict_moto()) as url:
        os.environ["AWS_ENDPOINT_URL"] = url
        boto3.client("s3").create_bucket(Bucket="bench")
        for name, (shards, megabytes) in DATASETS.items():
            publish(name, shards, megabytes, scratch / "out")
            ours, plain = (shards * megabytes / taken for taken in race(name, scratch / "out"))
            work = f"`pull`, {shards} shards of {megabytes} MB"
            yield Row(work, f"{ours:.0f} MB/s", f"boto3, {plain:.0f} MB/s", f"{ours / plain:.0%} of its speed", "80%")
        for _ in range(VERSIONS):
            publish("many", 1, 0.001, scratch / "out")
        yield light(f"`versions`, {VERSIONS} on S3", "1 s", "versions", "many", "--from", "s3://bench")
    yield light("`barehand --help`", "0.3 s", "--help")


def race(name: str, out: Path) -> tuple[float, float]:
    """Median seconds of `pull`, and of the quicker of boto3 with one file at a time and with eight."""
    commands = [["barehand", "pull", name, out, "--from", "s3://bench"]]
    commands += [[sys.executable, "-c", PLAIN, name, out, threads] for threads in (1, 8)]

    def timed(command: list[object]) -> float:
        taken = process_seconds(*command)
        shutil.rmtree(out)
        return taken

    ours, *plain = map(median, zip(*(list(map(timed, commands)) for _ in range(ROUNDS)), strict=True))
    return ours, min(plain)


def light(work: str, target: str, *arguments: str) -> Row:
    return Row(work, f"{median(process_seconds('barehand', *arguments) for _ in range(5)):.2f} s", "", "", target)
