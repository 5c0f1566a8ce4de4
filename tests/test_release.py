import json
import os
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest

from barehand.errors import BarehandError
from barehand.release.manifest import MANIFEST, File, Manifest, verify
from barehand.release.registry import Registry
from barehand.store.files import sha256
from barehand.store.remote import Folder
from support import run

SHARD = "data/train-a-part-00000.parquet"


def release(folder, content=b"rows"):
    files = {"README.md": b"card", SHARD: content}
    (folder / "data").mkdir(parents=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    listed = [File(name, sha256(folder / name), len(data)) for name, data in files.items()]
    (folder / MANIFEST).write_bytes(Manifest(listed, {"train": 1}).to_json())
    return folder


def check_versions(url, tmp_path):
    registry, large = Registry(url, "hands"), os.urandom(9 * 2**20)  # large enough for a multipart upload
    assert registry.publish(release(tmp_path / "first"), "abc") == ("v1", True)
    assert registry.publish(tmp_path / "first", "def") == ("v1", False)
    assert registry.publish(release(tmp_path / "second", large), None) == ("v2", True)
    assert [manifest.about["commit"] for manifest in registry.versions()] == ["abc", None]
    assert len(registry.remote.children("hands/data")) == 3  # the card is shared
    assert not registry.remote.claim(f"hands/v1/{MANIFEST}", b"another")

    for version, content in (("v1", b"rows"), (None, large)):
        registry.pull(tmp_path / f"pulled-{version}", version)
        assert (tmp_path / f"pulled-{version}" / SHARD).read_bytes() == content
    with pytest.raises(BarehandError, match=r"no version v3 .* it has v1, v2"):
        registry.pull(tmp_path / "none", "v3")

    registry.remote.upload(tmp_path / "first/README.md", f"hands/data/{sha256(tmp_path / 'first' / SHARD)}.parquet")
    with pytest.raises(BarehandError, match=f"damaged download: {SHARD} does not match its SHA-256"):
        registry.pull(tmp_path / "damaged", "v1")
    assert not list((tmp_path / "damaged/data").iterdir())


def test_versions_in_a_folder(tmp_path):
    check_versions(str(tmp_path / "registry"), tmp_path)


def test_versions_in_a_bucket(bucket, tmp_path):
    check_versions(f"{bucket}/some/prefix/", tmp_path)


def test_publishers_at_once_each_get_their_own_version(tmp_path):
    folders = [release(tmp_path / str(index), bytes([index])) for index in range(6)]
    registry = Registry(str(tmp_path / "registry"), "hands")
    with ThreadPoolExecutor(6) as pool:
        versions = list(pool.map(lambda folder: registry.publish(folder, None)[0], folders))
    assert [registry.find(version).files for version in versions] == [verify(folder).files for folder in folders]


def test_a_publish_that_dies_shows_no_version(tmp_path, monkeypatch):
    registry = Registry(str(tmp_path / "registry"), "hands")
    (tmp_path / "registry/hands/v1").mkdir(parents=True)
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(Folder, "upload", lambda *_: 1 / 0)
        registry.publish(release(tmp_path / "release"), None)
    assert registry.versions() == []
    assert registry.publish(tmp_path / "release", None) == ("v1", True)


def test_verify_names_each_problem_and_a_second_pull_repairs(tmp_path):
    url, out = str(tmp_path / "registry"), tmp_path / "out"
    Registry(url, "hands").publish(release(tmp_path / "release"), None)
    assert "hands@v1" in run("barehand", "pull", "hands@v1", out, "--from", url)
    (out / SHARD).write_bytes(b"r0ws")
    (out / "README.md").unlink()
    printed = run("barehand", "verify", out, fails=True)
    assert f"{SHARD} does not match" in printed and "README.md is missing" in printed
    run("barehand", "pull", "hands", out, "--from", url)
    assert "is whole: 1 rows" in run("barehand", "verify", out)
    (out / "data/extra.parquet").touch()
    assert "data/extra.parquet is not part" in run("barehand", "verify", out, fails=True)


def test_a_pull_replaces_nothing_of_the_users(tmp_path):
    registry = Registry(str(tmp_path / "registry"), "hands")
    registry.publish(release(tmp_path / "release"), None)
    (tmp_path / "project").mkdir()
    (tmp_path / "project/README.md").write_text("mine")
    for out in (tmp_path / "project", release(tmp_path / "other version", b"other")):
        with pytest.raises(BarehandError, match="already holds other data"):
            registry.pull(out)
    assert (tmp_path / "project/README.md").read_text() == "mine"


@pytest.mark.parametrize("path", ["../escape.parquet", "/tmp/escape.parquet", "data/../../escape.parquet"])
def test_a_manifest_cannot_lead_out_of_the_folder(tmp_path, path):
    registry = Registry(str(tmp_path / "registry"), "hands")
    registry.publish(release(tmp_path / "release"), None)
    file = tmp_path / "registry/hands/v1" / MANIFEST
    file.write_text(file.read_text().replace(SHARD, path))
    with pytest.raises(BarehandError, match="not a file that a dataset may hold"):
        registry.pull(tmp_path / "out")


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(BarehandError, match="upgrade barehand"):
        Manifest.from_json(json.dumps({"format": 99}).encode(), "here")


def test_an_unreachable_or_missing_bucket_is_named(moto_url, monkeypatch):
    printed = run("barehand", "versions", "hands", "--from", "s3://nowhere/prefix", fails=True)
    assert "cannot reach s3://nowhere/prefix" in printed and "127.0.0.1:9" in printed
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    assert "bucket does not exist" in run("barehand", "versions", "hands", "--from", "s3://nowhere", fails=True)
    boto3.client("s3").create_bucket(Bucket="empty")
    assert "no dataset named hands" in run("barehand", "versions", "hands", "--from", "s3://empty", fails=True)
