"""The parts of the flows that need no server, on graphs of shell commands."""

import subprocess
import sys
from itertools import groupby
from pathlib import Path

import psutil
import pytest

from barehand.errors import BarehandError, NetworkError
from barehand.workspace.documents import write_yaml
from barehand_flows.dvc_commands import dvc, stage_tracker
from barehand_flows.graph import stages_after_training
from barehand_flows.processes import running
from support import run, set_params, wait_for_end, write_images

SOURCES = {"studio": {"role": "train"}, "tonight": {"role": "translate"}}
GRAPH = {
    "release": {"cmd": "cat data/models/m data/footage > release", "deps": ["data/models", "data/footage"]},
    "footage": {"cmd": "ls tonight > data/footage", "deps": ["tonight"], "outs": ["data/footage"]},
    "crops": {"cmd": "ls studio > data/crops", "deps": ["studio"], "params": ["sources"], "outs": ["data/crops"]},
    "model": {"cmd": "cp data/crops data/models/m", "deps": ["data/crops"], "params": ["steps"]},
}
GRAPH["model"]["outs"], GRAPH["release"]["outs"] = ["data/models/m"], ["release"]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("dvc", "init", "--no-scm")
    for name in SOURCES:
        write_images(tmp_path / name, 1)
    (tmp_path / "data/models").mkdir(parents=True)
    write_yaml({"sources": SOURCES, "steps": 1}, tmp_path / "params.yaml")
    write_yaml({"stages": GRAPH}, tmp_path / "dvc.yaml")
    return tmp_path


def stages_of(output):
    return [stage for stage, _ in groupby(output, stage_tracker())]


def test_a_refresh_skips_all_that_models_are_made_from_and_refuses_models_that_params_do_not_describe(toy):
    def refused(stages):
        with pytest.raises(BarehandError, match=f"parameters: {stages}. Start the retrain"):
            stages_after_training()

    refused("crops, model")
    assert sorted(stages_of(dvc("repro"))) == sorted(GRAPH)

    write_images(toy / "studio", 2)
    set_params(toy, {"sources.tomorrow": {"role": "translate"}})
    write_yaml({"stages": {"elsewhere": {"cmd": "false"}}}, toy / "evidence/dvc.yaml")
    assert stages_after_training() == ["footage", "release"]

    set_params(toy, {"sources.tomorrow.role": "train"})
    refused("crops")
    run("dvc", "repro", "crops")  # as a retrain that was cancelled leaves it
    refused("model")
    run("dvc", "repro")
    set_params(toy, {"steps": 2})
    refused("model")


def test_a_failure_is_put_down_to_its_own_stage_even_if_that_never_started(toy):
    (toy / "tonight").rename(toy / "moved")
    stage_of = stage_tracker()
    with pytest.raises(BarehandError, match="tonight") as error:
        for line in dvc("repro", "--single-item", "crops", "footage"):
            stage = stage_of(line)
    assert stage == "footage" and not isinstance(error.value, NetworkError)


@pytest.mark.parametrize("command", ["barehand versions hands --from s3://bucket", "dvc push"])
def test_a_server_that_is_down_is_a_network_fault_for_a_stage_and_for_dvc(toy, monkeypatch, command):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")  # nothing listens at the tests' default endpoint
    write_yaml({"stages": {"fetch": {"cmd": command}, "crops": GRAPH["crops"]}}, toy / "dvc.yaml")
    run("dvc", "remote", "add", "--default", "storage", "s3://bucket")
    with pytest.raises(NetworkError):
        list(dvc("repro", "crops", *(["fetch"] if command != "dvc push" else [])))
        list(dvc("push"))


def test_a_bucket_that_does_not_exist_is_no_network_fault(toy, moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    run("dvc", "remote", "add", "--default", "storage", "s3://absent")
    run("dvc", "repro", "crops")
    with pytest.raises(BarehandError, match="bucket") as error:
        list(dvc("push"))
    assert not isinstance(error.value, NetworkError)


@pytest.fixture
def spawner(tmp_path, monkeypatch):
    """A module that starts a child and prints its id, then sleeps for as long as it is told."""
    monkeypatch.chdir(tmp_path)
    Path("spawner.py").write_text(
        "import subprocess, sys, time\n"
        "print(subprocess.Popen(['sleep', '600']).pid, flush=True)\n"
        "time.sleep(int(sys.argv[1]))"
    )


def test_a_process_that_exits_takes_its_children_with_it(spawner):
    with running("spawner", "0", piped=True) as process:
        assert int(process.stdout.read()) > 0  # the read ends only once the child has let go of the pipe
    assert process.returncode == 0


def test_killing_the_flow_outright_ends_all_that_it_started(spawner):
    script = "from barehand_flows.processes import running\nwith running('spawner', '600') as child: child.wait()"
    with psutil.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as flow:
        sleeper = psutil.Process(int(flow.stderr.readline()))
        descendants = [sleeper, sleeper.parent()]
        flow.kill()
    wait_for_end(descendants)
