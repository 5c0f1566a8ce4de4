import pickle
import shutil
from dataclasses import replace

import boto3
import numpy as np
import pytest

from barehand.errors import BarehandError
from barehand.hand.skeleton import labelled
from barehand.media import video
from barehand.mesh.views import sample_views
from barehand.seeds import rng_for
from barehand.sources.cropping import crop
from barehand.sources.formats import egodexter, fphab, stb
from barehand.sources.readers import READERS, read_source, recognise
from barehand.store import text
from barehand.store.remote import local_copy
from barehand.store.tree import Tree
from footage import write_video
from miniatures import SKIN, WRITERS, pixels
from saved_as import SAVED_AS
from support import run, write_coco


@pytest.fixture(scope="module")
def joints(hands):
    (view,) = sample_views(hands, [rng_for(3)], 64, 1.5, ["open"])
    return view.joints - view.joints.mean(axis=0) + np.array([0.01, -0.01, 0.5])


def read(root):
    return read_source(root, "s", recognise(root))


def labels(samples):
    return [
        repr(replace(sample, id=sample.id.lower(), image=b"", mask=sample.mask and b"").to_row()) for sample in samples
    ]


@pytest.mark.parametrize("layout", WRITERS)
def test_a_miniature_is_recognised_and_its_joints_fall_on_its_hand(tmp_path, joints, layout):
    intrinsics = WRITERS[layout](tmp_path, joints)
    samples = read(tmp_path)
    assert recognise(tmp_path) == layout and len(samples) == 2 and READERS[layout].LICENCE
    for sample in samples:
        result = crop(sample, 256, 1.5)
        assert result.decoded_image().any()
        if intrinsics is None:
            continue
        known = sample.keypoints[:, 2] > 0
        assert known.sum() >= 4
        np.testing.assert_allclose(sample.keypoints[known, :2], pixels(joints, intrinsics)[known], atol=0.7)
        if sample.joints_3d is not None:
            np.testing.assert_allclose(sample.joints_3d[known], joints[known], atol=1e-5)
            np.testing.assert_allclose(sample.intrinsics, intrinsics, atol=1e-4)
        x, y = labelled(result.keypoints).round().astype(int).T
        assert np.abs(result.decoded_image()[y, x].astype(int) - SKIN).max() < 45


@pytest.mark.parametrize(
    ("layout", "field", "expected"),
    [
        ("11k", "domain", ["bare", "markers"]),
        ("11k", "side", ["left", "left"]),
        ("handstudio", "domain", ["bare", "objects"]),
        ("ganerated", "domain", ["bare", "objects"]),
        ("ho3d", "sequence", ["ABF1", "ABF1"]),
        ("interhand", "side", ["right", "left"]),
        ("freihand", "sequence", ["training-0", "training-0"]),
        ("egodexter", "frame", [0, 2]),
        ("mhp", "frame", [2, 10]),
        ("stb", "estimated", ["wrist", "wrist"]),
    ],
)
def test_a_datasets_own_labels_come_through(tmp_path, joints, layout, field, expected):
    WRITERS[layout](tmp_path, joints)
    assert [getattr(sample, field) for sample in read(tmp_path)] == expected


def test_the_published_check_points():
    point, (_, turn, position) = np.array([10, 20, 400.0]), stb.VIEWS["SK"]["SK_color"]
    for moved, intrinsics, expected in [
        (fphab.TO_COLOUR_CAMERA @ [*point, 1], fphab.CAMERA, (1060.12, 610.38)),
        (egodexter.TURN @ point + egodexter.SHIFT, egodexter.CAMERA, (357.03, 289.77)),
        ((point - position) @ turn, stb.COLOUR, (373.80, 270.52)),
    ]:
        assert pixels(moved[None], intrinsics)[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("variant", SAVED_AS)
@pytest.mark.parametrize(
    "layout", ["fphab", "mhp", "11k", "egodexter", "dexter-object", "onehand10k", "ganerated", "yolo"]
)
def test_text_files_as_people_save_them_read_the_same(tmp_path, joints, layout, variant):
    WRITERS[layout](tmp_path, joints)
    expected = labels(read(tmp_path))
    for file in [*tmp_path.rglob("*.txt"), *tmp_path.rglob("*.csv")]:
        file.write_text(SAVED_AS[variant](file.read_text()), encoding="utf-8", newline="")
    assert labels(read(tmp_path)) == expected


@pytest.mark.parametrize("layout", WRITERS)
def test_upper_case_extensions_accents_and_debris_change_nothing(tmp_path, joints, layout):
    root = tmp_path / "données été"
    WRITERS[layout](root, joints)
    expected = labels(read(root))
    for file in [file for file in root.rglob("*") if file.is_file()]:
        file.rename(file.with_suffix(file.suffix.upper()))
        file.with_name(f"._{file.name}").write_text("debris")
        file.with_name("Thumbs.db").write_text("debris")
    shutil.copytree(root, tmp_path / "copy").rename(root / "__MACOSX")
    assert labels(read(root)) == expected
    assert all(crop(sample, 64, 1.5).decoded_image().any() for sample in read(root))


def test_damaged_annotations_are_named_and_never_shift_the_frames(tmp_path, joints):
    WRITERS["egodexter"](tmp_path / "a", joints)
    file = tmp_path / "a/data/Desk/annotation.txt_3D.txt"
    file.write_text("1, 2, oops; " + file.read_text().partition(";")[2])
    with pytest.raises(BarehandError, match=r"annotation\.txt_3D\.txt, line 1"):
        read(tmp_path / "a")

    WRITERS["ho3d"](tmp_path / "b", joints)
    for content, cause in (
        (pickle.dumps(shutil.rmtree), "not allowed"),
        (pickle.dumps({"handJoints3D": np.ones((21, 3))}), "camMat"),
    ):
        (tmp_path / "b/train/ABF10/meta/0000.pkl").write_bytes(content)
        with pytest.raises(BarehandError, match=rf"0000\.pkl.*{cause}"):
            read(tmp_path / "b")


def test_limits_on_annotation_files_and_their_paths(tmp_path, monkeypatch):
    (tmp_path / "deep.json").write_text("[" * 100_000)
    with pytest.raises(BarehandError, match="nested beyond"):
        text.read_json(tmp_path / "deep.json")
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10)
    with pytest.raises(BarehandError, match="over the limit"):
        text.read_json(tmp_path / "deep.json")
    for name in ("../a.jpg", "/etc/a.jpg", "images/../../a.jpg", "..\\a.jpg", "C:\\a.jpg"):
        with pytest.raises(ValueError, match="leads out"):
            Tree(tmp_path).path(name)


def test_a_videos_frames_can_be_read_in_any_order(tmp_path):
    path = write_video(
        tmp_path / "a.mp4", [np.full((32, 32, 3), 3 * n, np.uint8) for n in range(70)], times=range(0, 7000, 100)
    )
    frames, expected = [sample.image for sample in read(path)], list(video.frames(path))
    assert recognise(path) == "video" and frames[30].seconds == pytest.approx(3)
    for number in (0, 1, 1, 4, 60, 20, 69):
        np.testing.assert_array_equal(frames[number].rgb(), expected[number])


@pytest.mark.parametrize("bucket", ["moto"], indirect=True)
def test_a_source_in_a_bucket_is_cropped_and_followed_as_it_changes(bucket, tmp_path):
    client, name, root = boto3.client("s3"), bucket.removeprefix("s3://"), write_coco(tmp_path / "photos", 3)
    for file in Tree(root).names:
        client.upload_file(str(root / file), name, f"my photos/{file}")
    workspace = tmp_path / "workspace"
    run("barehand", "init", workspace)
    assert "3 hands" in run("barehand", "add-source", "far", f"{bucket}/my photos/", "--domain", "bare", cwd=workspace)
    assert (workspace / "data/previews/far.png").exists()
    assert "Running stage" in run("dvc", "repro", "crops@far", cwd=workspace)
    assert "Running stage" not in run("dvc", "repro", "crops@far", cwd=workspace)

    client.put_object(Bucket=name, Key="my photos/images/0.png", Body=b"changed")
    client.delete_object(Bucket=name, Key="my photos/images/1.png")
    mirror = local_copy(f"{bucket}/my photos", workspace / ".scratch/mirrors/far")
    assert (mirror / "images/0.png").read_bytes() == b"changed" and not (mirror / "images/1.png").exists()
    assert "rejected 2 of 3" in run("dvc", "repro", "crops@far", cwd=workspace, fails=True)
