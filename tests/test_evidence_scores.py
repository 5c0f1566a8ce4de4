"""The evidence's statistics, against values that are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from barehand.errors import BarehandError
from barehand.evidence.contest import Contest, Entry
from barehand.evidence.estimators import PoseBatches, for_pose
from barehand.evidence.marking import marked
from barehand.evidence.methods import file_stem, from_folder, inpainted, rendered_over
from barehand.evidence.pose_tables import has_truth, pck, training_rows
from barehand.evidence.tables import distance_rows, quality_rows, skin_tone, worst_first
from barehand.hand.sample import Sample
from barehand.media.images import encode_png
from barehand.metrics import bootstrap
from barehand.metrics.paired import twin_psnr
from barehand.train.pools import Pool


def entry(features, psnr=np.nan):
    return Entry({"net": features}, np.broadcast_to(psnr, len(features)))


def plain_kid(a, b):
    aa, bb, ab = ((x @ y.T / a.shape[1] + 1) ** 3 for x, y in ((a, a), (b, b), (a, b)))
    pairs = np.triu_indices(len(a), 1)
    return aa[pairs].mean() + bb[pairs].mean() - 2 * ab.mean()


def cells(rows):
    return {row.name: row.cells for row in rows}


def test_the_weighted_kid_is_the_plain_one_of_the_images_that_it_keeps():
    a, b = np.random.default_rng(0).normal(size=(2, 20, 5))
    weights = np.array([[1.0] * 20, [1] * 12 + [0] * 8])
    expected = [plain_kid(a, b), plain_kid(a[:12], b[:12])]
    assert bootstrap.kid(a, b, weights, weights) == pytest.approx(expected)


def test_kid_intervals_hold_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)
    truth = np.mean([plain_kid(*(rng.normal(centre, size=(500, 4)) for centre in (0, 0.7))) for _ in range(20)])
    weights = [bootstrap.resampling(80, 200, key) for key in "ab"]
    trials = (bootstrap.kid(rng.normal(0, size=(80, 4)), rng.normal(0.7, size=(80, 4)), *weights) for _ in range(200))
    assert 0.88 < np.mean([low < truth < high for _, low, high in map(bootstrap.interval, trials)]) < 0.99


def test_a_perfect_method_closes_the_gap_and_one_that_goes_half_way_closes_most_of_it():
    bare = np.random.default_rng(0).normal(size=(200, 64))
    shifts = {"input": 0.4, "cyclegan": 0.4, "cut": 0.6, "half": 0.2, "perfect": 0, "floor": 0}
    entries = {name: entry(bare + shift) for name, shift in shifts.items()}
    found = cells(distance_rows(Contest(entry(bare), 200, is_twinned=True), entries))
    assert [found[name]["gap closed"].value for name in ("cyclegan", "perfect")] == [0, 1]
    assert found["half"]["gap closed"].value == pytest.approx(0.75, abs=0.03)  # KID grows about as the square
    assert found["half"]["gap left, of the best unpaired"].value == pytest.approx(0.25, abs=0.03)
    verdicts = [found[name]["against the input"].value for name in ("cyclegan", "cut", "half")]
    assert verdicts == ["no clear change", "worse", "better"]
    # Had any image met its own twin, the floor's FID would be 0 and its KID below 0.
    assert found["floor"]["FID"].value > 10 and found["floor"]["KID"].low < 0 < found["floor"]["KID"].high


@pytest.mark.parametrize("count", [1, 3, 12])
def test_small_sets_get_no_verdict(count):
    bare, photos = np.random.default_rng(0).normal(size=(2, count, 8))
    entries = {"input": entry(photos + 5), "ours": entry(photos), "floor": entry(photos)}
    found = cells(distance_rows(Contest(entry(bare), 100), entries))["ours"]
    assert found["against the input"].value == "too few" and (found["KID"].value == "too few") == (count < 4)


def test_no_share_is_given_of_a_gap_that_is_not_there():
    bare, photos, floor = np.random.default_rng(0).normal(size=(3, 50, 8))
    entries = {"input": entry(photos), "ours": entry(photos), "floor": entry(floor)}
    assert cells(distance_rows(Contest(entry(bare), 100), entries))["ours"]["gap closed"].value == "no clear gap"


def test_quality_is_split_by_source_and_by_the_twins_tone():
    def sample(source, colour):
        twin, mask = encode_png(np.full((8, 8, 3), colour, np.uint8)), encode_png(np.full((8, 8), 255, np.uint8))
        return Sample("id", source, b"", twin=twin, mask=mask)

    inputs = [sample("a", (240, 205, 185)), sample("a", (70, 45, 35)), sample("b", (70, 45, 35))]
    features = np.eye(3)
    before, after, contest = entry(features, 10), entry(features, [20, 40, 30]), Contest(entry(features), 100)
    found = cells(quality_rows("set", contest, inputs, before, after))
    psnr = {name: row["PSNR after"].value for name, row in found.items() if row["images"].value}
    assert psnr == {"source a": 30, "source b": 30, "skin looks light": 20, "skin looks dark": 35}
    assert worst_first(contest, after).tolist() == [0, 2, 1]
    assert worst_first(contest, entry(features * [1, 9, 4])).tolist() == [1, 2, 0]


def test_skin_tone_looks_only_at_the_hand():
    image, hand = np.full((8, 8, 3), 255, np.uint8), np.zeros((8, 8), np.uint8)
    image[:2], hand[:2] = (150, 105, 75), 255
    assert skin_tone(image, hand) == "brown"


def test_pck_is_in_hand_sizes_and_counts_only_labelled_keypoints():
    keypoints = np.array([[0, 0, 2], [100, 0, 1], [50, 40, 2], [60, 10, 2], [0, 0, 0]], float)
    points = keypoints[:, :2] + [[19, 0], [0, 21], [np.nan, 0], [0, 0], [500, 0]]
    assert (pck(points, keypoints, 0.2), pck(points, keypoints, 0.1)) == (0.5, 0.25)


def test_labels_from_an_estimator_on_the_marked_photo_are_no_truth(renders):
    photo = replace(renders["markers"][0], twin=None, source="lab")
    assert has_truth(renders["markers"][0], []) and has_truth(photo, ["lab"])
    assert not has_truth(photo, []) and not has_truth(replace(photo, estimated="keypoints"), ["lab"])


def test_the_pose_gap_and_the_share_of_it_that_is_closed():
    difficulty = np.random.default_rng(0).uniform(0, 0.3, (2, 3, 50))
    scores = {"marked": 0.5 + difficulty, "recovered": 0.59 + difficulty, "bare": 0.6 + difficulty}
    found = cells(training_rows(scores | {"released": 0.55 + difficulty}, 100))
    assert str(found["gap: bare less marked"]["mean"]) == "+0.100 (+0.100 to +0.100)"
    closed = [found[f"gap closed: {images}"]["mean"].value for images in ("recovered", "released")]
    assert closed == pytest.approx([0.9, 0.5])
    assert str(found["gain: released less recovered"]["mean"]) == "-0.040 (-0.040 to -0.040)"


def test_leaving_a_photo_out_changes_only_the_draws_that_fell_on_it(renders, tmp_path):
    photos = renders["bare"][:8]
    every, fewer = (
        PoseBatches(Pool(tmp_path / str(first), photos[first:]), 160)(np.random.default_rng(0))["image"]
        for first in (0, 1)
    )
    assert 10 <= (every != fewer).any(axis=(1, 2, 3)).sum() <= 30


@given(st.integers(8, 55), st.integers(8, 55), st.sampled_from([32, 64, 128]))
def test_keypoints_stay_on_their_pixels_at_the_pose_networks_size(x, y, size):
    image = np.zeros((64, 64, 3), np.uint8)
    image[y - 2 : y + 3, x - 2 : x + 3] = 255
    small = for_pose(Sample("id", "source", encode_png(image), keypoints=np.array([[x, y, 2.0]])), size)
    spot = small.decoded_image()[..., 0]
    centre = [np.average(axis, weights=spot) for axis in np.mgrid[:size, :size][::-1]]
    assert small.keypoints[0, :2] == pytest.approx(centre, abs=0.1)


def test_marked_photos_keep_their_twin_and_telea_comes_nearer_to_it(renders):
    photos = list(marked(renders["bare"], {"balls": 1}, seed=0))
    assert all(
        np.array_equal(a.pixels("twin"), b.decoded_image()) for a, b in zip(photos, renders["bare"], strict=True)
    )
    assert twin_psnr(map(inpainted, photos))["psnr"] > twin_psnr(photos)["psnr"] + 3


def test_an_outside_method_is_matched_by_name_whatever_its_suffix_and_size(renders, tmp_path):
    samples = renders["markers"][:2]
    files = [tmp_path / f"{file_stem(s)}{end}" for s, end in zip(samples, ("_fake.png", ".JPG"), strict=True)]
    for file, grey in zip(files, (40, 200), strict=True):
        Image.new("L", (100, 100), grey).save(file)
    (tmp_path / "Thumbs.db").touch()
    found = [sample.decoded_image() for sample in from_folder(samples, tmp_path)]
    assert [(image.shape, image.max()) for image in found] == [((64, 64, 3), 40), ((64, 64, 3), 200)]

    damages = {
        "100 by 50 pixels": lambda: Image.new("L", (100, 50)).save(files[1]),
        r"\.JPG: not an image": lambda: files[1].write_text(""),
        f"starts with {files[1].stem}, not 0": files[1].unlink,
    }
    for cause, damage in damages.items():
        damage()
        with pytest.raises(BarehandError, match=cause):
            list(from_folder(samples, tmp_path))


def test_diff_render_draws_skin_over_markers_and_leaves_the_background(renders):
    marked = [replace(s, cover=encode_png(s.pixels("cover") & s.pixels("mask"))) for s in renders["markers"]]
    drawn = [rendered_over(sample, sample) for sample in marked]
    assert twin_psnr(drawn)["psnr"] > twin_psnr(marked)["psnr"] + 3
    background = marked[0].pixels("mask") == 0
    assert np.array_equal(drawn[0].decoded_image()[background], marked[0].decoded_image()[background])
    assert rendered_over(marked[0], replace(marked[0], normal=None)) is marked[0]
