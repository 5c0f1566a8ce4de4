import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from support import doc_blocks, only_loopback, run, set_params

pytest_plugins = ["tiny"]


def two_ranks(folder, steps):
    folder.mkdir(exist_ok=True)
    subprocess.run([sys.executable, Path(__file__).with_name("a_rank.py"), folder, str(steps)], check=True)
    return [torch.load(folder / f"result-{rank}", weights_only=True) for rank in range(2)]


def test_two_ranks_end_with_the_same_weights_and_resume_from_the_first_ones_checkpoint(tmp_path):
    (first, its_batches), (second, other_batches) = two_ranks(tmp_path / "unbroken", 6)
    assert not set(its_batches) & set(other_batches)
    torch.testing.assert_close(first, second, rtol=0, atol=0)

    two_ranks(tmp_path / "broken", 3)
    (tmp_path / "broken/checkpoint-1").unlink()
    _, (resumed, batches) = two_ranks(tmp_path / "broken", 6)
    assert batches == other_batches[3:]
    torch.testing.assert_close(resumed, first, rtol=0, atol=0)


def test_a_stage_trains_on_two_ranks_and_keeps_one_model(workspace):
    model = workspace / "data/models/compact"
    alone = (model / "model.safetensors").read_bytes()
    set_params(workspace, {"runtime.ranks": 2})
    run("barehand", "stage", "compact", cwd=workspace)
    assert (model / "model.safetensors").read_bytes() != alone and json.loads((model / "scores.json").read_text())
    assert not list(workspace.glob(".scratch/rank-*"))


@pytest.mark.skipif(not only_loopback(), reason="torchrun listens on every address, so it needs a network namespace")
def test_the_manuals_torchrun_on_two_machines_that_share_no_disk(workspace, tmp_path):
    (block,) = doc_blocks("docs/scale.md")
    train, commit = block.replace("FIRST", "127.0.0.1").replace("node gpu", "node 1").splitlines()
    machines, model = [workspace, shutil.copytree(workspace, tmp_path / "other")], "data/models/compact"
    for machine in machines:
        shutil.rmtree(machine / model)
    both = f'(cd "$1" && {train}) & (cd "$2" && {train}) && wait $!'
    env = os.environ | {"PET_LOCAL_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([*only_loopback(), "sh", "-c", both, "sh", *machines], env=env, check=True, timeout=300)
    (first,) = (machine for machine in machines if (machine / model).exists())
    subprocess.run(commit, shell=True, cwd=first, check=True)
    assert "up to date" in run("dvc", "status", "compact", cwd=first)
