"""The commands of docs/evidence.md on the toy workspace, and their pages in a browser that has no network."""

import csv
import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from contextlib import chdir

import numpy as np
import pytest
from dvc.repo import Repo
from playwright.sync_api import sync_playwright
from ruamel.yaml import YAML

from barehand.errors import BarehandError
from barehand.evidence.ablations import run_ablations, variants
from barehand.evidence.graph import GRAPH, prepare
from barehand.evidence.layout import INPUTS, OUTPUTS
from barehand.evidence.methods import file_stem
from barehand.evidence.settings import load_settings
from barehand.evidence.survey import export_survey
from barehand.evidence.tally import write_tally
from barehand.hand.sample import read_table
from barehand.media.images import decode_png
from barehand.report.figures import Cell, Row, Section
from barehand.report.page import write_evidence
from barehand.workspace.create import profile_params
from barehand.workspace.documents import read_yaml, write_yaml
from barehand.workspace.history import AUTHOR
from barehand.workspace.params import load_params
from support import ROOT, run, set_params

pytest_plugins = ["tiny"]

INIT, *COMMANDS, TALLY = "".join(
    re.findall(r"```sh\n(.+?)```", (ROOT / "docs/evidence.md").read_text(), re.S)
).splitlines()
SMALL = {
    "marked_photos": 8,
    "rivals": {"uag": 0.003, "compact": 0.003},  # test_losses.py trains the others
    "budget.schedule.steps": 2,
    "budget.schedule.batch": 2,
    "pose.size": 64,
    "pose.seeds": 2,
    "pose.schedule.steps": 2,
    "pose.schedule.batch": 2,
    "resamples": 100,
    "gallery": 2,
}
HOSTILE = ["<script>document.title='ran'</script>", "=1+1"]
OUTSIDER = "=1+1 <script>"


def shell(command, folder):
    done = subprocess.run(command, shell=True, cwd=folder, env=os.environ | AUTHOR, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def evidence(finished, tmp_path_factory):
    """With an outside method that cheats: its outputs are the bare twins."""
    folder = shutil.copytree(finished.folder, tmp_path_factory.mktemp("evidence") / "work space")
    shell(INIT, folder)
    set_params(folder, SMALL, "evidence/params.yaml")
    outside = folder / "evidence/outside" / OUTSIDER / "markers"
    outside.mkdir(parents=True)
    for sample in read_table(folder / "data/crops/train/demo-markers"):
        (outside / f"{file_stem(sample)}.png").write_bytes(sample.twin)
    for command in COMMANDS:
        shell(command, folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # No name resolves, so not even the browser's own services are reached.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page has an error or a broken picture, or asks for anything else."""
    context, problems = browser.new_context(offline=True), []

    def opened(path):
        page = context.new_page()
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield opened
    context.close()
    assert problems == []


def test_the_report_shows_every_part(evidence, visit):
    page = visit(evidence / "data/evidence/report/index.html")
    headings = "\n".join(page.locator("h2").all_inner_texts())
    parts = ["Table 1: synthetic", "Table 1: objects", "skin tone", "Training a pose", "before and after", "Table 2"]
    assert all(part in headings for part in [*parts, "gamma", "t-SNE", "Typical", "Worst", "Training curves"])
    methods = [
        "input",
        "telea",
        "diff-render",
        "uag",
        "paper-normal",
        "paper-normal-full",
        "compact",
        "compact-full",
        "floor",
    ]
    assert {*methods, OUTSIDER, "no-structure", "too few"} <= set(page.locator("td").all_inner_texts())
    assert page.locator("script").count() == 0


def test_the_main_report_needs_no_network_either(evidence, visit):
    page = visit(evidence / "data/reports/index.html")
    assert page.locator("img").count() > 10 and "a few minutes into hours of training" in page.inner_text("body")


def test_an_outside_method_is_scored_on_its_own_pictures(evidence):
    figures = read_csv(evidence / "data/evidence/report/index.csv")
    psnr = {
        (f["group"], f["row"]): float(f["value"])
        for f in figures
        if f["table"].startswith("Error") and f["column"] == "PSNR (dB)"
    }
    assert psnr["markers", f"'{OUTSIDER}"] == 60 and psnr["markers", "input"] < 30
    assert ("objects", f"'{OUTSIDER}") not in psnr


def test_a_variant_is_a_dvc_experiment_and_leaves_the_workspace_alone(evidence, finished):
    assert "ablation-no-structure" in run("dvc", "exp", "list", cwd=evidence)
    assert read_yaml(evidence / "dvc.lock") == read_yaml(finished.folder / "dvc.lock")
    assert load_params(evidence).translator.structured
    full, variant = (
        [sample.image for sample in read_table(evidence / "data/evidence/ablations" / name / "translated/demo-markers")]
        for name in ("full", "no-structure")
    )
    assert full == [s.image for s in read_table(evidence / "data/translated/paper-normal/demo-markers")] != variant


def test_a_second_run_does_nothing(evidence):
    assert "Running stage" not in run("barehand", "evidence", "run", cwd=evidence)


def test_every_variant_changes_a_parameter_that_exists(lab, demo):
    with chdir(lab):
        _, *changed = variants(prepare()).values()
    assert len(changed) == 8 + 4
    for changes in changed:
        write_yaml(profile_params("demo"), lab / "params.yaml")
        set_params(lab, {key: YAML().load(value) for key, value in (change.split("=") for change in changes)})
        assert load_params(lab) != demo


def test_mistakes_are_named(lab):
    with chdir(lab):
        with pytest.raises(BarehandError, match="git commit"):
            run_ablations([])
        with pytest.raises(BarehandError, match="no variant u-net; it has full, no-dad"):
            run_ablations(["u-net"])
        with pytest.raises(BarehandError, match="barehand evidence run outputs"):
            export_survey(lab / "survey", 1, 2)
        set_params(lab, {"pose.seeds": 0}, "evidence/params.yaml")
        with pytest.raises(BarehandError, match=r"pose\.seeds: Input should be greater than 0"):
            load_settings()


def test_in_the_checkout_the_stages_depend_on_the_code(lab):
    set_params(lab, {"barehand": "checkout"})
    shutil.copy(ROOT / ".gitignore", lab)  # DVC refuses a graph that git ignores
    with chdir(lab):
        prepare()
        with Repo() as repo:
            assert "pipeline/barehand" in [dep.def_path for dep in repo.stage.get_target(f"{GRAPH}:pose").deps]


def test_the_survey_is_blind_and_its_answers_are_tallied(evidence, visit):
    key = json.loads((evidence / "my-survey/key.json").read_text())["questions"]
    page = visit(evidence / "my-survey/survey.html")
    words = re.sub(r"data:image/png;base64,[^\"]+", "", page.content())
    assert not any(method in words for question in key for method in question["methods"])
    assert not any(question["id"] in words for question in key)

    page.get_by_role("button").click()
    assert page.locator("output").inner_text() == ""  # not until all are answered
    for question, row in zip(key, page.locator("fieldset").all(), strict=True):
        place = question["methods"].index("telea") if "telea" in question["methods"] else 0
        row.locator("label img").nth(place).click()
    for name in ("answers.json", "answers (1).json"):
        with page.expect_download() as download:
            page.get_by_role("button").click()
        download.value.save_as(evidence / "answers" / name)

    assert "1 participants" in shell(TALLY, evidence)
    figures = read_csv(evidence / "my-survey/tally.csv")
    assert {f["value"] for f in figures if (f["row"], f["column"]) == ("telea", "share")} == {"1.0"}
    assert sum(int(f["value"]) for f in figures if f["column"] == "chosen") == len(key)
    assert "telea" in visit(evidence / "my-survey/tally.html").locator("td").all_inner_texts()


def test_the_key_names_the_pictures_that_the_page_shows(evidence):
    shown = iter(re.findall(r"base64,([^\"]+)", (evidence / "my-survey/survey.html").read_text()))
    for question in json.loads((evidence / "my-survey/key.json").read_text())["questions"]:
        for table in [INPUTS / question["set"], *(OUTPUTS / question["set"] / m for m in question["methods"])]:
            (sample,) = (sample for sample in read_table(evidence / table) if sample.id == question["id"])
            assert np.array_equal(decode_png(b64decode(next(shown))), sample.decoded_image())


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"survey": "older"}, "answers another survey"),
        ({"choices": [0]}, "for each of the 2 questions"),
        ({"choices": [0, 2]}, "for each of the 2 questions"),
        ({"choices": [0, -1]}, "choices: 1: Input should be greater"),
        ({"participant": None}, "participant: Input should be a valid string"),
    ],
)
def test_wrong_answers_are_refused_by_name(tmp_path, answers, cause):
    questions = [{"set": "markers", "id": name, "methods": ["a", "b"]} for name in "12"]
    (tmp_path / "key.json").write_text(json.dumps({"survey": "this", "questions": questions}))
    (tmp_path / "mine.json").write_text(json.dumps({"survey": "this", "participant": "p", "choices": [0, 1]} | answers))
    with pytest.raises(BarehandError, match=rf"mine\.json.*{cause}"):
        write_tally(tmp_path, [tmp_path])


def test_names_stay_text_in_pages_and_spreadsheets(tmp_path, visit, renders):
    rows = [Row(name, name, {name: Cell(-0.5, ".1f", -1, 0)}) for name in HOSTILE]
    galleries = {name: {name: {name: renders["bare"][0].image}} for name in HOSTILE}
    write_evidence(tmp_path / "index.html", HOSTILE[0], [Section(HOSTILE[0], ("a", "b"), rows, HOSTILE)], {}, galleries)
    page = visit(tmp_path / "index.html")
    assert page.title().startswith("<script>") and page.locator("script").count() == 0
    assert all(set(HOSTILE) <= set(page.locator(tag).all_inner_texts()) for tag in ("td", "th", "caption", "h2", "p"))
    figures = read_csv(tmp_path / "index.csv")
    assert [(f["row"], f["value"]) for f in figures] == [(HOSTILE[0], "-0.5"), ("'=1+1", "-0.5")]
