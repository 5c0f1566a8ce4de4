"""The commands of the README and the manual, as they stand there. Each part's own tests run the rest."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

import barehand
from barehand.release.manifest import verify
from barehand.render.photos import render_photos
from support import ROOT, commands_in, doc_blocks, noise_image, run, set_params, write_coco

STORED = ROOT / "tests/format_1"
ONLY_WITH = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
from barehand.cli import main
main()
"""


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


def test_make_model_at_toy_size(renders, tmp_path, monkeypatch):
    (make,) = commands_in(*doc_blocks("docs/model-card.md"))
    *_, (_, script, hands, work) = commands_in(subprocess.check_output([*make, "-ns"], cwd=ROOT, text=True))
    monkeypatch.syspath_prepend((ROOT / script).parent)
    train, photos = import_module(Path(script).stem), import_module("photos")
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    for folder in photos.SOURCES:
        write_coco(Path(hands, folder), 2)
    Path(hands, "backgrounds").mkdir()
    noise_image(0).save(Path(hands, "backgrounds/room.jpg"))

    toy = replace(train.SETTINGS, width=8, schedule=replace(train.SETTINGS.schedule, steps=2, batch=4))
    monkeypatch.setattr(train, "SETTINGS", toy)
    monkeypatch.setattr(train, "RENDERS", dict.fromkeys(train.RENDERS, 2))
    monkeypatch.setattr(train, "model_folder", Path)
    train.main(Path(hands).resolve(), Path(work).resolve())
    image = renders["markers"][0].decoded_image()
    assert barehand.recover(image, model=Path("shipped").resolve(), cropped=True).shape == image.shape


def test_the_light_installs_have_all_that_their_commands_import(footage):
    def run_with(names, *arguments):
        installed = with_dependencies(names) | {"barehand"}
        missing = [
            module
            for module, owners in packages_distributions().items()
            if module.isidentifier() and not installed & set(map(canonicalize_name, owners))
        ]
        subprocess.run([sys.executable, "-c", ONLY_WITH, " ".join(missing), *arguments], cwd=footage, check=True)

    _, (_, _, *to_pull), (_, _, *to_recover) = commands_in(doc_blocks("README.md")[-1])
    run_with(to_pull, "pull", "hands", "pulled", "--from", STORED, "--format", "coco")
    run_with(to_recover, "recover", "footage", "bare")
    assert (footage / "pulled/annotations/train.json").exists() and (footage / "bare/recovery.csv").exists()


def with_dependencies(names):
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            needs = map(Requirement, requires(name) or [])
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found


def test_every_link_between_pages_leads_to_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / file if file else page
            headings = re.findall(r"^#+ (.+)", target.read_text(errors="replace"), re.MULTILINE)
            assert not anchor or anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], page
