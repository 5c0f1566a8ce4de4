"""`pull` against plain boto3 downloads from the same server on loopback, and how long `versions` takes.

python benchmarks/pull.py

The server is SeaweedFS if BAREHAND_TEST_WEED names its program, and otherwise moto, which is slow enough to hide a gap.
Every contender is a whole process, and only `pull` computes checksums.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import boto3

from barehand.release.manifest import File, Manifest
from barehand.release.registry import Registry

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import conftest  # noqa: F401  (puts dummy keys in place of the user's)
from s3_servers import WEED, seaweed, serving, strict_moto

DATASETS = {"large": (4, 128), "small": (100, 0.5)}  # how many shards, of how many MB
VERSIONS = 30
ROUNDS = 3
BAREHAND = Path(sys.executable).with_name("barehand")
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


def seconds(command: list[object], out: Path) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    elapsed = time.perf_counter() - start
    shutil.rmtree(out, ignore_errors=True)
    return elapsed


def main(out: Path) -> None:
    boto3.client("s3").create_bucket(Bucket="bench")
    for name, (shards, megabytes) in DATASETS.items():
        publish(name, shards, megabytes, out)
        commands: dict[str, list[object]] = {
            "pull": [BAREHAND, "pull", name, out, "--from", "s3://bench"],
            **{f"boto3, {count} at a time": [sys.executable, "-c", PLAIN, name, out, count] for count in (1, 8)},
        }
        rounds = [{label: seconds(command, out) for label, command in commands.items()} for _ in range(ROUNDS)]
        rates = {label: shards * megabytes / median(times[label] for times in rounds) for label in commands}
        print(f"{shards} shards of {megabytes} MB:", "; ".join(f"{k} {rate:.0f} MB/s" for k, rate in rates.items()))
        print(f"  pull reaches {rates.pop('pull') / max(rates.values()):.0%} of the faster baseline")

    for _ in range(VERSIONS):
        publish("many", 1, 0.001, out)
    times = [seconds([BAREHAND, "versions", "many", "--from", "s3://bench"], out) for _ in range(ROUNDS)]
    print(f"versions, of {VERSIONS} on S3: {median(times):.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, seaweed(Path(scratch)) if WEED else serving(strict_moto()) as url:
        os.environ["AWS_ENDPOINT_URL"] = url
        main(Path(scratch, "out"))
