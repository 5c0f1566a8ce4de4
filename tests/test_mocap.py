import json
import shutil
from dataclasses import replace

import cv2
import ezc3d
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from barehand.errors import BarehandError
from barehand.media import video
from barehand.media.photo import read_photo
from barehand.mocap.alignment import Alignment
from barehand.mocap.calibration import read_cameras
from barehand.mocap.hands import hand_groups
from barehand.mocap.marker_names import side_of
from barehand.mocap.projection import Capture
from barehand.mocap.take import Take
from barehand.mocap.takes import read_take
from barehand.recovery.translators import CompactModel, model_folder
from barehand.sources.crop import crop
from barehand.sources.readers import read_source, recognise
from footage import write_video
from saved_as import SAVED_AS
from support import SHARED, commands_in, doc_blocks, needs_shared, run

pytest_plugins = ["tiny"]

NAMES = [
    "Hand:Wrist",
    *(f"Hand:{finger}{n}" for finger in ("TH", "Index", "Middle", "Ring", "Pinky") for n in range(1, 5)),
]
INTRINSICS = np.array([[700, 0, 320], [0, 700, 240], [0, 0, 1.0]])
DISTORTION, ROTATION, SHIFT = np.array([0.1, -0.05, 0.001, 0, 0]), np.array([0.4, -1.1, 0.3]), np.array([0.2, -0.3, 2])


def cells(positions, scale, gap=""):
    return [[gap if np.isnan(value) else f"{value * scale:.5f}" for value in frame.ravel()] for frame in positions]


def spread(names):
    return [cell for name in names for cell in (name, "", "")]


def joined(rows, separator):
    return "\n".join(separator.join(map(str, row)) for row in rows) + "\n"


# Each writes a take at 100 Hz that was trimmed to start at the capture's eleventh frame.
def trc(names, positions):
    header = [
        ["PathFileType", 4, "(X/Y/Z)", "a.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        ["100.0", "100.0", len(positions), len(names), "mm"],
        ["Frame#", "Time", *spread(names)],
        ["", "", *(f"{axis}{n + 1}" for n in range(len(names)) for axis in "XYZ")],
        [],
    ]
    return joined(
        header + [[11 + n, f"{(10 + n) / 100:.2f}", *row, ""] for n, row in enumerate(cells(positions, 1000))], "\t"
    )


def vicon(names, positions):
    header = [["Devices"], [1000], [1, 0, 0.5], [], ["Trajectories"], [100], ["", "", *spread(names)]]
    header += [["Frame", "Sub Frame", *"XYZ" * len(names)], ["", "", *["mm"] * 3 * len(names)]]
    return joined(
        header + [[11 + n, 0, *row] for n, row in enumerate(cells(positions, 1000))] + [[], ["Model Outputs"], [100]],
        ",",
    )


def motive(names, positions):
    thrice = [name for name in names for _ in range(3)]
    header = [
        [
            "Format Version",
            1.23,
            "Take Name",
            "",
            "Capture Frame Rate",
            "200.0",
            "Export Frame Rate",
            "100.0",
            "Length Units",
            "Meters",
        ],
        [],
        ["", "Type", *["Rigid Body"] * 4, *["Marker"] * len(thrice)],
        ["", "Name", *["Hand"] * 4, *thrice],
        ["Frame", "Time (Seconds)", *"XYZW", *"XYZ" * len(names)],
    ]
    return joined(
        header + [[10 + n, f"{(10 + n) / 100:.2f}", 0, 0, 0, 1, *row] for n, row in enumerate(cells(positions, 1))], ","
    )


def qualisys(names, positions):
    header = [
        ["NO_OF_FRAMES", len(positions)],
        ["FREQUENCY", 100],
        ["TIME_STAMP", "2024-01-01 10:00:00"],
        ["MARKER_NAMES", *names],
    ]
    return joined(
        header + [[11 + n, f"{(10 + n) / 100:.2f}", *row] for n, row in enumerate(cells(positions, 1000, "0.000"))],
        "\t",
    )


def write_c3d(path, names, positions):
    c3d = ezc3d.c3d()
    for key, value in {"RATE": [100], "LABELS": [*names, "ElbowAngle"], "UNITS": ["mm"]}.items():
        c3d["parameters"]["POINT"][key]["value"] = value
    c3d.add_parameter("POINT", "ANGLES", ["ElbowAngle"])
    points = np.concatenate([1000 * positions, np.ones((len(positions), 1, 3))], axis=1)
    c3d["data"]["points"] = np.concatenate([points.T, np.ones((1, *points.T.shape[1:]))])
    c3d["header"]["points"]["first_frame"] = 10
    c3d.write(str(path))


def toml(cameras, unit=1):
    fields = {
        "size": [640.0, 480.0],
        "matrix": INTRINSICS.tolist(),
        "distortions": DISTORTION.tolist(),
        "rotation": ROTATION.tolist(),
    }
    tables = [fields | {"name": name, "translation": (shift / unit).tolist()} for name, shift in cameras.items()]
    lines = [
        line
        for n, table in enumerate(tables)
        for line in (f"[cam_{n}]", *(f"{k} = {json.dumps(v)}" for k, v in table.items()))
    ]
    return "\n".join([*lines, "[metadata]", "error = 0.1", ""])


@pytest.fixture
def positions():
    positions = np.random.default_rng(0).uniform(0.5, 1, (4, 3, 3))
    positions[1, 2] = positions[2, 0] = np.nan
    return positions


def assert_is_the_take(path, positions):
    take = read_take(path)
    assert take.names == NAMES[:3]
    np.testing.assert_allclose(take.times, [0.10, 0.11, 0.12, 0.13])
    np.testing.assert_allclose(take.positions, positions, atol=1e-5)


@pytest.mark.parametrize("variant", [None, *SAVED_AS])
@pytest.mark.parametrize("export", [trc, vicon, motive, qualisys])
def test_text_exports_give_one_convention_however_they_are_saved(tmp_path, positions, export, variant):
    text = export(NAMES[:3], positions)
    (tmp_path / "a.CSV").write_text(SAVED_AS[variant](text) if variant else text, encoding="utf-8", newline="")
    assert_is_the_take(tmp_path / "a.CSV", positions)


def test_c3d_gives_the_same(tmp_path, positions):
    write_c3d(tmp_path / "prise é.c3d", NAMES[:3], positions)
    assert_is_the_take((tmp_path / "prise é.c3d").rename(tmp_path / "prise é.C3D"), positions)


@pytest.mark.parametrize(
    ("name", "edit", "cause"),
    [
        ("a.c3d", str, "does not start as a C3D"),
        ("a.trc", lambda text: text.replace("mm", "inch"), "unit of length is 'inch'"),
        ("a.trc", lambda text: text.replace("\n12\t", "\n11\t"), "do not ascend"),
        ("a.trc", lambda text: text.replace("0.11\t", "0.11\toops"), "oops"),
        ("a.trc", lambda text: text.replace("\n13\t", "13\t"), "more cells than the header"),
        ("a.csv", lambda text: "1,2,3", "with its header"),
    ],
)
def test_a_bad_take_is_named_with_its_cause(tmp_path, positions, name, edit, cause):
    (tmp_path / name).write_text(edit(trc(NAMES[:3], positions)))
    with pytest.raises(BarehandError, match=f"{name}.*{cause}"):
        read_take(tmp_path / name)


def test_only_short_gaps_are_interpolated():
    times = np.arange(100) / 100
    positions = np.tile(times[:, None, None], (1, 1, 3))
    positions[10:13] = positions[40:70] = np.nan
    found = Take(["a"], times, positions).at(np.array([-0.5, 0, 0.115, 0.205, 0.39, 0.5, 0.99, 1.5]))[:, 0, 0]
    np.testing.assert_allclose(found, [np.nan, 0, 0.115, 0.205, 0.39, np.nan, 0.99, np.nan])


def test_hands_are_told_from_the_body_and_from_each_other():
    rng = np.random.default_rng(0)
    hand, body = rng.uniform(0, 0.08, (6, 3)), np.array([[0, 0, 1], [0.2, 0, 1], [0.2, 0, 1.3]])
    positions = np.stack([np.vstack([hand, hand + gap, body]) for gap in np.linspace(0.02, 0.5, 20)])
    assert [group.tolist() for group in hand_groups(Take(["m"] * 15, np.arange(20.0), positions))] == [
        [*range(6)],
        [*range(6, 12)],
    ]
    sides = [side_of(name) for name in ("Ann:LIndex1", "R_WRA", "LeftHand:TH1", "Ring1", "Little2", "RRing1")]
    assert sides == ["left", "right", "left", None, None, "right"]


@pytest.mark.parametrize("variant", [None, "byte-order mark", "CRLF", "blank rows"])
def test_toml_and_opencv_yaml_give_the_same_camera(tmp_path, variant):
    storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for key, value in {
        "camera_matrix": INTRINSICS,
        "distortion_coefficients": DISTORTION[None],
        "R": cv2.Rodrigues(ROTATION)[0],
        "T": SHIFT[None],
    }.items():
        storage.write(key, value)
    for name, text in {"front.YML": storage.releaseAndGetString(), "all.toml": toml({"front": SHIFT})}.items():
        (tmp_path / name).write_text(SAVED_AS[variant](text) if variant else text, encoding="utf-8", newline="")
        (camera,) = read_cameras([tmp_path / name])
        points = np.array([[0.1, 0.05, 0.6], [0, 0, -1], [50, 0, 1]])
        expected = cv2.projectPoints(points[:1], np.zeros(3), np.zeros(3), INTRINSICS, DISTORTION)[0][0]
        np.testing.assert_allclose(camera.project(points), np.vstack([expected, np.full((2, 2), np.nan)]))
        np.testing.assert_allclose([*camera.turn, camera.shift], [*Rotation.from_rotvec(ROTATION).as_matrix(), SHIFT])
        assert camera.name == "front"


def film_a_take(folder, photo, keypoints):
    """A hand slides through 25 fps video. The take runs at 100 Hz, Y-up, and had run for a second before it."""
    folder.mkdir(exist_ok=True)

    def slid(seconds):
        return np.array([40 + 300 * (seconds - 1), 100])

    slides = (np.column_stack([np.eye(2), slid(1 + n / 25)]) for n in range(16))
    frames = [cv2.warpAffine(photo, slide, (640, 480), borderMode=cv2.BORDER_REPLICATE) for slide in slides]
    write_video(folder / "take1_cam2.mkv", frames, "ffv1", "bgr0")

    world = []
    for seconds in (10 + np.arange(300)) / 100:
        rays = cv2.undistortPoints((keypoints + slid(np.clip(seconds, 0, 2.2)))[:, None], INTRINSICS, DISTORTION)[:, 0]
        world.append(Rotation.from_rotvec(ROTATION).inv().apply(0.6 * np.column_stack([rays, np.ones(21)]) - SHIFT))
    world = np.array(world)[..., [1, 2, 0]]
    world[:, 20] = np.nan
    (folder / "take1.trc").write_text(trc(NAMES, world))
    (folder / "cameras.toml").write_text(toml({"cam1": SHIFT + np.array([0.15, 0.1, 0]), "cam2": SHIFT}, unit=1e-3))
    (folder / "alignment.toml").write_text('offset = 1.0\naxes = "zxy"\n')
    return [keypoints + slid(1 + n / 25) for n in range(16)]


@pytest.fixture(scope="module")
def rendered_take(studio, tmp_path_factory):
    from barehand.render.photos import render_photos

    folder = tmp_path_factory.mktemp("take")
    (sample,) = render_photos(replace(studio, size=256), "take", "markers", range(1))
    return folder, film_a_take(folder, sample.pixels("image"), sample.keypoints[:, :2])


def test_a_take_is_a_source_whose_markers_and_joints_reach_the_crops(rendered_take):
    folder, truth = rendered_take
    samples = read_source(folder, "s", recognise(folder))
    assert len(samples) == 16
    for sample, points in zip(samples, truth, strict=True):
        np.testing.assert_allclose(sample.keypoints[:20, :2], points[:20], atol=0.2)
    result = crop(samples[5], 128, 1.5)
    assert (
        result.marker_names == NAMES[:20]
        and result.keypoints[20, 2] == 0
        and result.joints_3d[0, 2] == pytest.approx(0.6)
    )
    np.testing.assert_allclose(result.markers[:20, :2], result.keypoints[:20, :2])


def test_recover_follows_a_take(rendered_take, tmp_path):
    folder, _ = rendered_take
    command = ["barehand", "recover", folder, tmp_path, "--keypoints", folder / "take1.trc"]
    assert "give both" in run(*command, fails=True)
    command += ["--calibration", folder / "cameras.toml", "--axes", "zxy"]
    assert "never fall inside" in run(*command, "--offset", 30, fails=True)
    assert "16 frames: 16 changed" in run(*command, "--offset", 1)


def test_the_manuals_commands(rendered_take, lab):
    filmed = shutil.copytree(rendered_take[0], lab / "videos")
    take = read_take(filmed / "take1.trc")
    # As the manual has it: the take is 1.25 s ahead of the video, and first in the calibration's own axes.
    earlier = np.concatenate([take.positions[:25], take.positions])
    write_c3d(lab / "take.c3d", take.names, earlier[..., [2, 0, 1]])
    shutil.copy(filmed / "cameras.toml", lab)
    (recover,), (add_source,) = map(commands_in, doc_blocks("docs/mocap.md"))
    assert "16 frames: 16 changed" in run(*recover, cwd=lab)

    source = shutil.copytree(filmed, lab / "takes/07")
    (source / "take1.trc").write_text(trc(take.names, earlier))
    (source / "alignment.toml").write_text(*doc_blocks("docs/mocap.md", "toml"))
    assert "16 hands, read as take" in run(*add_source, cwd=lab)


def test_markers_tip_the_matte_only_where_they_are(renders):
    import torch

    model = CompactModel(model_folder("shipped"), torch.device("cpu"))
    logits = []
    model.network.register_forward_hook(lambda module, inputs, output: logits.append(output.matte_logits[0, 0]))
    crops = renders["markers"][0].pixels("image")[None]
    model(crops, "markers"), model(crops, "markers", [np.array([[20, 40], [np.nan, np.nan]])])
    assert (logits[1] - logits[0])[40, 20] > 0.5 and (logits[1] == logits[0])[:25].all()


@needs_shared
@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"unit": "m"}, "unit mm"),
        ({"axes": "xyz"}, "axes zxy"),
        ({"camera": "cam1"}, "camera cam2"),
        ({"offset": 0.6}, "offset 1.0"),
    ],
)
def test_projections_that_miss_name_the_likely_cause(tmp_path, wrong, cause):
    sample = read_source(SHARED / "bare/asl", "s", "coco")[0]
    film_a_take(tmp_path, read_photo(sample.image), sample.keypoints[:, :2])
    take, cameras, right = (
        read_take(tmp_path / "take1.trc"),
        read_cameras([tmp_path / "cameras.toml"]),
        Alignment(1, None, "zxy"),
    )
    frames = video.list_frames(tmp_path / "take1_cam2.mkv")
    assert all(Capture(take, cameras, right).hands_in(frames)[1])
    with pytest.raises(BarehandError, match=f"They fit with {cause}"):
        Capture(take, cameras, replace(right, **wrong)).hands_in(frames)
