"""The commands of the README and the manual, as they stand there. Each part's own tests run the rest."""

import re
import shutil
import subprocess
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest
from PIL import Image

import barehand
from barehand.models import SHIPPED
from barehand.release.manifest import verify
from barehand.render.photos import render_photos
from support import ROOT, SHARED, commands_in, doc_blocks, needs_shared, run, set_params, write_coco


@pytest.fixture
def footage(studio, tmp_path):
    """A folder with `footage/` and `bare-footage/`, in which the detector sees hands."""
    for folder, domain in {"footage": "markers", "bare-footage": "bare"}.items():
        (tmp_path / folder).mkdir()
        for hand in render_photos(replace(studio, size=256), "docs", domain, range(6)):
            (tmp_path / folder / f"{hand.frame}.png").write_bytes(hand.image)
    return tmp_path


def test_recovering_footage_and_adapting_the_model(footage, monkeypatch):
    (first,), (finetune, second) = map(commands_in, doc_blocks("docs/recover.md"))
    assert first in commands_in(doc_blocks("README.md")[0])
    run(*first, cwd=footage)
    changed = [file for file in footage.glob("bare/?.png") if file.read_bytes() != _input(file).read_bytes()]
    shutil.copyfile(_input(changed[0]), footage / "marked.png")
    before = changed[0].read_bytes()
    run(*finetune, "--steps", 3, cwd=footage)
    run(*second, cwd=footage)
    assert changed[0].read_bytes() != before

    monkeypatch.chdir(footage)
    exec(*doc_blocks("docs/recover.md", "python"), {})
    assert Image.open("bare.png").tobytes() != Image.open("marked.png").tobytes()


def _input(output):
    return output.parents[1] / "footage" / output.name


@pytest.mark.parametrize("bucket", ["moto"], indirect=True)
def test_a_lab_pipeline_from_nothing_to_s3(bucket, tmp_path):
    for name in ("bare", "marked"):
        write_coco(tmp_path / "photos" / name, 20)
    (init, (_, folder), *in_workspace), storage = (
        commands_in(block.replace("s3://bucket", bucket)) for block in doc_blocks("docs/pipeline.md")
    )
    run(*init, cwd=tmp_path)
    small = {"crops.size": 64, "priors.count": 4, "renders": {"train": 4, "test": 2}, "compact.schedule.steps": 2}
    set_params(tmp_path / folder, small | {"evaluate.extractors": ["resnet18.a1_in1k"]})
    printed = [run(*command, cwd=tmp_path / folder) for command in in_workspace + storage]
    assert verify(tmp_path / folder / "data/release").about["sources"].keys() == {"studio", "capture"}
    assert re.search(r"\d+ files pushed", printed[-1])


@needs_shared
def test_make_model_at_toy_size(renders, tmp_path, monkeypatch):
    make, *_ = commands_in(doc_blocks("docs/model-card.md")[0])
    *_, (_, script, _, _) = commands_in(subprocess.check_output([*make, "-ns"], cwd=ROOT, text=True))
    monkeypatch.syspath_prepend((ROOT / script).parent)
    train, photos, refining = map(import_module, [Path(script).stem, "photos", "refining"])
    toy = replace(train.SETTINGS, schedule=replace(train.SETTINGS.schedule, steps=2, batch=4))
    small = {
        "SOURCES": {"bare/hagrid": 300, "bare/palms": 100},
        "CLIPS": (),
        "TRAINING_OBJECTS": {"occluded/cartons": 100},
        "RENDERS": dict.fromkeys(photos.RENDERS, 2),
    }
    for module, changes in {
        train: {"SHIPPED_ROUNDS": [toy], "_first_weights": lambda work: SHIPPED},  # a clone may lack the history
        photos: small | {"read_labels": lambda file, read=photos.read_labels: read(file)[5:7]},
        refining: {"HANDS": 2, "SCHEDULE": replace(refining.SCHEDULE, steps=2)},
    }.items():
        for name, value in changes.items():
            monkeypatch.setattr(module, name, value)
    train.main(SHARED, tmp_path, pack=True)
    train.main(SHARED, tmp_path)
    assert {file.name for file in (tmp_path / "model").iterdir()} == {file.name for file in SHIPPED.iterdir()}
    image = renders["markers"][0].decoded_image()
    assert (barehand.recover(image, model=tmp_path / "model", cropped=True) != image).any()


def test_every_link_between_pages_leads_to_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / file if file else page
            headings = re.findall(r"^#+ (.+)", target.read_text(errors="replace"), re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], page
