"""Each dataset's own layout around one known hand. Orders and constants are spelled out apart from the readers'.

A writer takes a folder and the hand's joints, in metres before the camera, and returns that camera's matrix.
"""

import json
import pickle

import cv2
import numpy as np
from PIL import Image
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from barehand.hand.skeleton import BONES

WRIST = [0]
THUMB, INDEX, MIDDLE, RING, LITTLE = ([*range(start, start + 4)] for start in (1, 5, 9, 13, 17))
TIPS = [4, 8, 12, 16, 20]
SKIN = (220, 160, 130)
WRITERS = {}


def writer(name):
    return lambda function: WRITERS.setdefault(name, function)


def camera(fx, fy, cx, cy):
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])


def pixels(joints, intrinsics, distortion=(0, 0, 0, 0)):
    return cv2.projectPoints(joints, np.zeros(3), np.zeros(3), intrinsics, np.array(distortion, float))[0][:, 0]


def photo(path, points, size=(640, 480), colour=SKIN):
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    cv2.polylines(picture, list(points[BONES].round().astype(np.int32)), False, colour, max(4, size[0] // 60))
    Image.fromarray(picture).save(made(path))


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def line(values, separator=" "):
    return separator.join(f"{value:.4f}" for value in np.ravel(values))


def before(transform, points):
    """The points that a [3, 4] transform takes to the given ones."""
    return np.linalg.solve(np.array(transform)[:, :3], (points - np.array(transform)[:, 3]).T).T


def with_palm(joints):
    return np.vstack([(joints[0] + joints[13]) / 2, joints[1:]])


@writer("fphab")
def fphab(root, joints):
    intrinsics = camera(1395.749023, 1395.749268, 935.732544, 540.681030)
    to_colour = [
        [0.999988496304, -0.00468848412856, 0.000982563360594, 25.7],
        [0.00469115935266, 0.999985218048, -0.00273845880292, 1.22],
        [-0.000969709653873, 0.00274303671904, 0.99999576807, 3.902],
    ]
    fingers = [THUMB, INDEX, MIDDLE, RING, LITTLE]
    order = WRIST + [finger[0] for finger in fingers] + [joint for finger in fingers for joint in finger[1:]]
    row = line(before(to_colour, 1000 * joints)[order])
    for take, text in {
        "Subject_1/put_salt/1": f"0 {row}\n1 {row}\n",
        "Subject_2/close_milk/4": f"0 {row}",
        "Subject_1/a/1": "",
    }.items():
        made(root / "Hand_pose_annotation_v1_1" / take / "skeleton.txt").write_text(text)
    for frame in range(2):
        photo(
            root / f"Video_files/Subject_1/put_salt/1/color/color_000{frame}.jpeg",
            pixels(joints, intrinsics),
            (1920, 1080),
        )
    return intrinsics


@writer("mhp")
def mhp(root, joints):
    intrinsics, rotation, shift = camera(614.878, 615.479, 313.219, 231.288), [0.3, -0.8, 0.1], [40.0, 10, 300]
    world = Rotation.from_rotvec(rotation).inv().apply(1000 * with_palm(joints) - shift)
    blocks = {"F4": INDEX, "F3": MIDDLE, "F1": LITTLE, "F2": RING, "TH": THUMB}
    knuckles = {"KNU1_A": 1, "KNU1_B": 0, "KNU2_A": 2, "KNU3_A": 3}
    rows = [
        f"{block}_{name} {line(world[finger[i]])}" for block, finger in blocks.items() for name, i in knuckles.items()
    ]
    for kind, vector in {"rvec": rotation, "tvec": shift}.items():
        made(root / f"calibrations/data_1/webcam_1/{kind}.pkl").write_bytes(pickle.dumps(np.reshape(vector, (3, 1)), 2))
    for frame in (2, 10):
        text = "\n".join([*rows, f"PALM_POSITION {line(world[0])}", "PALM_NORMAL 0 0 1"])
        made(root / f"annotated_frames/data_1/{frame}_joints.txt").write_text(text)
        points = pixels(joints, intrinsics, (0.092701, -0.175877, -0.0035687, -0.00302299, 0))
        photo(root / f"annotated_frames/data_1/{frame}_webcam_1.jpg", points)
    return intrinsics


@writer("11k")
def hands11k(root, joints):
    rows = ["id,age,gender,skinColor,accessories,nailPolish,aspectOfHand,imageName,irregularities"]
    for number, flags in enumerate(["0,0", "1,0", "0,1"]):
        rows.append(f'"000000{number}",27,"male","fair",{flags},"dorsal left","Hand_000000{number}.jpg",0')
        photo(root / f"Hands/Hand_000000{number}.jpg", pixels(joints, camera(600, 600, 320, 240)))
    (root / "HandInfo.csv").write_text("\n".join(rows))


@writer("freihand")
def freihand(root, joints):
    intrinsics = camera(380, 380, 112, 112)
    for kind, entry in {"xyz": joints.tolist(), "K": intrinsics.tolist(), "mano": [[0.1] * 61]}.items():
        made(root / f"training_{kind}.json").write_text(json.dumps([entry]))
    for number in range(2):
        photo(root / f"training/rgb/0000000{number}.jpg", pixels(joints, intrinsics), (224, 224))
    photo(root / "training/mask/00000000.jpg", pixels(joints, intrinsics), (224, 224), (255, 255, 255))
    return intrinsics


@writer("handstudio")
def handstudio(root, joints):
    intrinsics = camera(900, 900, 256, 256)
    points, entries = pixels(joints, intrinsics), []
    for part in (1, 2):
        photo(root / f"H3D_crop/part{part}/a/0.jpg", points, (512, 512))
        labels = {
            "keypoint2d": points.tolist(),
            "keypoint3d": (1000 * joints).tolist(),
            "without_object": str(2 - part),
        }
        entries.append({"name": f"part{part}/a/0.jpg", "intrinsic_matrix": intrinsics.tolist(), **labels})
    (root / "H3D_crop/annotation.json").write_text(json.dumps(entries))
    return intrinsics


@writer("ho3d")
def ho3d(root, joints):
    intrinsics = camera(615, 615, 312, 241)
    order = WRIST + INDEX[:3] + MIDDLE[:3] + LITTLE[:3] + RING[:3] + THUMB[:3] + TIPS
    labels = {"handJoints3D": (joints * [1, -1, -1])[order], "handPose": np.zeros(48), "handBeta": np.zeros(10)}
    for frame, meta in enumerate([labels, labels, dict.fromkeys(labels)]):
        made(root / f"train/ABF10/meta/000{frame}.pkl").write_bytes(pickle.dumps(meta | {"camMat": intrinsics}, 2))
        photo(root / f"train/ABF10/rgb/000{frame}.{'jpg' if frame else 'png'}", pixels(joints, intrinsics))
    return intrinsics


@writer("core50")
def core50(root, joints):
    for frame in range(2):
        photo(root / f"s3/o1/C_03_01_00{frame}.png", pixels(joints, camera(500, 500, 175, 175)), (350, 350))


def groups(points):
    return "".join(f"{line(point, ', ')}; " for point in points)


@writer("egodexter")
def egodexter(root, joints):
    intrinsics = camera(617.173, 617.173, 315.453, 242.259)
    to_colour = [
        [1, 0.00090442, -0.0074, 20.2365],
        [-0.00071933, 0.9997, 0.0248, 1.2846],
        [0.0075, -0.0248, 0.9997, 5.736],
    ]
    tips = before(to_colour, 1000 * joints[TIPS])
    rows = [groups(tips), "0, -0, 0; " * 5, groups(tips[:4]) + "0, -0, 0;"]
    made(root / "data/Desk/annotation.txt_3D.txt").write_text("\n".join(rows))
    for frame in (0, 2):
        photo(root / f"data/Desk/color/image_0000{frame}_color.png", pixels(joints, intrinsics))
    return intrinsics


@writer("dexter-object")
def dexter_object(root, joints):
    intrinsics = camera(587.45209, 600.67456, 325, 249)
    to_colour = [[0.9999, 0.0034, 0.0161, 19.0473], [-0.0033, 1, -0.0079, -1.8514], [-0.0162, 0.0079, 0.9998, -4.7501]]
    tips = before(to_colour, 1000 * joints[TIPS]) * [-1, -1, 1]
    rows = [groups([*tips, *np.ones((3, 3))]), groups([[0, 0, 32001], *tips[1:], *np.ones((3, 3))])]
    made(root / "data/Pinch/annotations/Pinch3D.txt").write_text("\n".join(rows))
    for frame in (9, 10):
        photo(root / f"data/Pinch/color/{frame}.bmp", pixels(joints, intrinsics))
    return intrinsics


@writer("onehand10k")
def onehand10k(root, joints):
    intrinsics = camera(600, 600, 320, 240)
    points = pixels(joints, intrinsics)
    rows = [f"0.jpg,640,480,1,{line(points, ',')}", f"1.jpg,640,480,1,-1,-1,{line(points[1:], ',')}"]
    made(root / "Train/label_joint.txt").write_text("\n".join(rows))
    for name in ("source/0.jpg", "source/1.jpg", "mask/0.png"):
        photo(root / "Train" / name, points)
    return intrinsics


@writer("dmtl")
def dmtl(root, joints):
    intrinsics = camera(600, 600, 320, 240)
    points = pixels(joints, intrinsics)
    for stem, (flags, rows) in {"abc": ([1, 0], [points, 0 * points]), "xyz": ([0, 1], [0 * points, points])}.items():
        entry = {"hand_type": flags, "pts2d_2hand": np.vstack(rows).tolist()}
        made(root / f"to_cv_community/{stem}.json").write_text(json.dumps(entry))
        for name in (f"{stem}.jpg", f"{stem}_mask.png"):
            photo(root / "to_cv_community" / name, points)
    return intrinsics


@writer("stb")
def stb(root, joints):
    intrinsics = camera(607.92271, 607.88192, 314.78337, 236.42484)
    depth = Rotation.from_rotvec([0.00531, -0.01196, 0.00301]).apply(1000 * with_palm(joints)) + np.array(
        [-24.0381, -0.4563, -1.2326]
    )
    hand = depth[WRIST + LITTLE + RING + MIDDLE + INDEX + THUMB]
    savemat(made(root / "labels/B1Counting_SK.mat"), {"handPara": np.dstack([hand.T, hand.T])})
    for frame in range(2):
        photo(root / f"images/B1Counting/SK_color_{frame}.png", pixels(joints, intrinsics))
    return intrinsics


@writer("interhand")
def interhand(root, joints):
    intrinsics, turn, position = camera(600, 610, 167, 256), Rotation.from_rotvec([1, 0.4, -0.2]), [100, -50, 900]
    order = [joint for finger in (THUMB, INDEX, MIDDLE, RING, LITTLE) for joint in reversed(finger)] + WRIST
    world = (turn.inv().apply(1000 * joints) + position)[order].tolist()
    image = {"width": 334, "height": 512, "capture": 3, "subject": 7, "seq_name": "pray", "camera": "400030"}
    view = {"campos": position, "camrot": turn.as_matrix().tolist(), "focal": [600, 610], "princpt": [167, 256]}
    files = {
        "data": {
            "images": [image | {"id": n, "frame_idx": n, "file_name": f"Capture3/image{n}.jpg"} for n in range(2)],
            "annotations": [{"image_id": n, "joint_valid": [[1 - n]] * 21 + [[n]] * 21} for n in range(2)],
        },
        "camera": {"3": {field: {"400030": value} for field, value in view.items()}},
        "joint_3d": {
            "3": {"0": {"world_coord": world + [[1, 1, 1]] * 21}, "1": {"world_coord": [[1, 1, 1]] * 21 + world}}
        },
        "MANO_NeuralAnnot": {
            "3": {"0": {"right": {"pose": [0] * 48, "shape": [0] * 10, "trans": [0] * 3}, "left": None}}
        },
    }
    for kind, content in files.items():
        made(root / f"annotations/train/InterHand2.6M_train_{kind}.json").write_text(json.dumps(content))
    for number in range(2):
        photo(root / f"images/train/Capture3/image{number}.jpg", pixels(joints, intrinsics), (334, 512))
    return intrinsics


@writer("ganerated")
def ganerated(root, joints):
    left, top, scale = 150, 80, 0.8
    intrinsics = camera(617.173 * scale, 617.173 * scale, (315.453 - left) * scale, (242.259 - top) * scale)
    points = pixels(joints, intrinsics)
    for kind in ("noObject", "withObject"):
        photo(root / f"data/{kind}/0001/0001_color_composed.png", points, (256, 256))
        for name, values in {
            "joint2D": points,
            "joint_pos_global": 1000 * joints,
            "crop_params": [left, top, scale],
        }.items():
            (root / f"data/{kind}/0001/0001_{name}.txt").write_text(line(values, ","))
    return intrinsics


@writer("yolo")
def yolo(root, joints):
    intrinsics = camera(600, 600, 320, 240)
    points = pixels(joints, intrinsics)
    scaled = points / [640, 480]
    for split, values in {"train": np.column_stack([scaled, np.full(21, 2)]), "val": scaled}.items():
        photo(root / f"images/{split}/a.jpg", points)
        made(root / f"labels/{split}/a.txt").write_text(f"0 0.5 0.5 0.4 0.4 {line(values)}\n")
    return intrinsics
