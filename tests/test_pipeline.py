"""The whole graph at toy size, under real Prefect and DVC."""

import json
import re
import shutil
import signal

import boto3
import pandas
import psutil

from barehand.release.manifest import read_manifest
from barehand.render.session import RenderedSession
from barehand.sources.domains import Catalogue
from barehand.stages.renders import demo_scene
from barehand.workspace.documents import read_yaml
from barehand.workspace.params import load_params
from releases import joint_misses
from support import foreign_addresses, run, set_params, wait_for, wait_for_end, write_coco

pytest_plugins = ["tiny"]


def repro(workspace, *targets):
    return set(re.findall(r"Running stage '(.+?)'", run("dvc", "repro", *targets, cwd=workspace)))


def test_the_flow_runs_one_task_a_stage_then_pushes_and_publishes(finished):
    workspace, printed, _ = finished
    for stage in read_yaml(workspace / "dvc.lock")["stages"]:
        assert f"Task run '{stage}' - Finished in state Completed" in printed
    assert "Published demo-hands@v1" in printed and f"Report: {workspace}/data/reports/index.html" in printed
    assert any((workspace / "storage/dvc").rglob("*.dir"))


def test_once_models_are_cached_a_whole_run_connects_only_to_its_own_temporary_server(finished):
    assert "socket.connect" in finished.addresses.read_text()
    assert foreign_addresses(finished.addresses) == set()


def test_the_report_stands_alone_and_shows_the_first_test_ids(finished):
    workspace = finished.folder
    page = (workspace / "data/reports/index.html").read_text()
    crops = Catalogue(workspace / "data/crops", workspace / "data/domains", load_params(workspace).sources)
    first = [sorted(sample.id for sample in crops.tested(domain))[:3] for domain in ("markers", "objects")]
    assert re.findall(r'<caption class="note">(demo.+?)<', page) == first[0] + first[1]
    assert all(source.startswith("data:image/png") for source in re.findall(r'(?:src|href)="(.*?)"', page))
    assert "input seen patches mask structure output" in page


def test_the_demos_session_is_released_with_joints_within_two_pixels_of_the_truth(finished, hands):
    session = RenderedSession(hands, demo_scene(load_params(finished.folder)))
    misses = joint_misses(finished.folder, session)
    assert misses.shape == (24, 21) and misses.mean() < 2


def test_dvc_shows_metrics_and_plots(workspace):
    shown = run("dvc", "metrics", "show", cwd=workspace)
    assert all(name in shown for name in ("rows.kept", "renders.markers.compact.psnr", "markers.methods.shipped.psnr"))
    assert "matte.tsv" in run("dvc", "plots", "show", "--json", cwd=workspace)


def test_a_second_repro_runs_nothing_and_a_change_reruns_only_what_follows(workspace):
    assert repro(workspace) == set()
    set_params(workspace, {"compact.schedule.steps": 4})
    assert repro(workspace) == {"compact", "translate", "gate", "evaluate", "report", "release"}


def test_footage_and_test_sources_retrain_nothing_and_only_footage_is_released(workspace, tmp_path):
    for name, role in (("tonight", "translate"), ("held-out", "test")):
        photos = write_coco(tmp_path / f"it's {name}", 6)
        run("barehand", "add-source", name, photos, "--domain", "markers", "--role", role, cwd=workspace)
    (photos / "images/0.png").write_text("")
    ran = repro(workspace)
    assert {"crops@tonight", "release"} <= ran and not ran & {"fit", "compact", "saliency@normal", "crops@demo-bare"}

    sources = read_manifest(workspace / "data/release").about["sources"]
    offered = {name: source["rows"] + source["doubtful"] for name, source in sources.items()}
    demo = {"demo-bare": 0, "demo-markers": 20, "demo-objects": 20, "demo-session": 24}
    assert offered == demo | {"held-out": 0, "tonight": 6}
    assert json.loads((workspace / "data/reports/metrics.json").read_text())["markers"]["count"] == 5 + 5
    assert "held-out/images/0.png: not an image" in (workspace / "data/reports/index.html").read_text()
    assert str(tmp_path) not in (workspace / "data/release/manifest.json").read_text()


def test_a_killed_stage_resumes_to_the_same_weights(workspace):
    set_params(workspace, {"compact.schedule.steps": 40, "compact.schedule.checkpoint_steps": 10})
    repro(workspace, "compact")
    weights = workspace / "data/models/compact/model.safetensors"
    expected = weights.read_bytes()

    with psutil.Popen(["dvc", "repro", "--force", "--single-item", "compact"], cwd=workspace) as dvc:
        wait_for(lambda: any(workspace.glob(".scratch/compact/*/checkpoint.pt")))
        for process in [dvc, *dvc.children(recursive=True)]:
            process.kill()
    printed = run("dvc", "repro", "--force", "--single-item", "compact", cwd=workspace)
    assert " 0/40" not in printed and weights.read_bytes() == expected
    steps = pandas.read_csv(weights.parent / "live/plots/metrics/matte.tsv", sep="\t").step
    assert steps.tolist() == [10, 20, 30, 40]


def test_a_flow_that_is_stopped_while_training_leaves_no_process(workspace):
    set_params(workspace, {"compact.schedule.steps": 100_000, "compact.schedule.checkpoint_steps": 2})
    with psutil.Popen(["barehand-flows", "run"], cwd=workspace) as flow:
        wait_for(lambda: any(workspace.glob(".scratch/compact/*/checkpoint.pt")))
        descendants = flow.children(recursive=True)
        flow.send_signal(signal.SIGTERM)
        assert flow.wait(60) != 0
    wait_for_end(descendants)


def test_a_release_goes_through_s3_to_pandas(workspace, bucket, tmp_path):
    assert "hands@v1" in run("barehand", "publish", "hands", "--to", bucket, cwd=workspace)
    assert run("barehand", "versions", "hands", "--from", bucket).startswith("v1")
    run("barehand", "pull", "hands", tmp_path / "pulled", "--from", bucket)
    real_ids = pandas.read_parquet(workspace / "data/gate/rows.parquet").set_index("published_id").id
    table = pandas.read_parquet(tmp_path / "pulled/data").set_index("id").rename(index=real_ids)
    crops = pandas.read_parquet(workspace / "data/crops/train/demo-markers/part-00000.parquet").set_index("id")
    assert len(table) == sum(read_manifest(workspace / "data/release").rows.values())
    assert table.image.iloc[0]["bytes"].startswith(b"\x89PNG")
    marked = table[table.source == "demo-markers"]
    assert len(marked) and marked.keypoints.map(str).equals(crops.keypoints[marked.index].map(str))
    assert set(table.split) == {"train", "val", "test"}


def test_dvc_pushes_to_s3_and_pulls_only_what_is_whole(workspace, bucket):
    def pull_afresh(fails):
        shutil.rmtree(workspace / ".dvc/cache")
        shutil.rmtree(workspace / "data/models/compact", ignore_errors=True)
        return run("dvc", "pull", "compact", cwd=workspace, fails=fails)

    weights = workspace / "data/models/compact/model.safetensors"
    expected = weights.read_bytes()
    run("dvc", "remote", "modify", "storage", "url", f"{bucket}/dvc", cwd=workspace)
    run("dvc", "push", "compact", cwd=workspace)
    pull_afresh(fails=False)
    assert weights.read_bytes() == expected

    stored = boto3.resource("s3").Bucket(bucket.removeprefix("s3://")).objects.all()
    next(item for item in stored if item.size == len(expected)).put(Body=expected[:-1] + bytes([expected[-1] ^ 1]))
    assert "data/models/compact" in pull_afresh(fails=True)
    assert not weights.exists()


def test_dvc_pulls_from_the_default_folder(workspace):
    for folder in (".dvc/cache", "data"):
        shutil.rmtree(workspace / folder)
    run("dvc", "pull", cwd=workspace)
    assert "is whole" in run("barehand", "verify", workspace / "data/release")


def test_mano_takes_the_open_hands_place_and_is_never_pushed(workspace, mano_folder):
    before = (workspace / "data/priors/part-00000.parquet").read_bytes()
    set_params(workspace, {"hand_files": {"mano": {"path": str(mano_folder)}}, "paper.structures": ["depth", "iuv"]})
    assert {"hand_files@mano", "priors"} <= repro(workspace, "tokenizer")
    assert (workspace / "data/priors/part-00000.parquet").read_bytes() != before
    assert "iuv_error_levels" in (workspace / "data/models/paper-iuv/tokenizer/scores.json").read_text()

    run("dvc", "push", cwd=workspace)
    model = (workspace / "data/hand/mano/right.npz").read_bytes()
    assert not any(file.is_file() and file.read_bytes() == model for file in (workspace / "storage").rglob("*"))
