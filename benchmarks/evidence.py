"""Table 1 and the pose evidence on real photos, with the shipped model. Run it again to resume.

python benchmarks/evidence.py HANDS WORKSPACE [--pose]

WORKSPACE may be one that benchmarks/chain.py has trained. With --pose, only the pose evidence is run.
"""

import shutil
import subprocess
from argparse import ArgumentParser
from pathlib import Path

from barehand.models import SHIPPED
from barehand.workspace.create import overlaid
from barehand.workspace.documents import read_yaml, write_yaml
from chain import set_up

BUDGET = {"removes": ["markers"], "schedule": {"steps": 2000}}


def main(hands: Path, workspace: Path, pose: bool) -> None:
    if not workspace.exists():
        set_up(hands, workspace)
    shutil.copytree(SHIPPED, workspace / "shipped", dirs_exist_ok=True)
    (file := workspace / "evidence/params.yaml").unlink(missing_ok=True)
    subprocess.run(["barehand", "evidence", "init"], cwd=workspace, check=True)
    settings = overlaid(read_yaml(file), {"model": "shipped", "budget": BUDGET})
    if pose:  # it needs the stage that runs the rivals, but none of their outputs
        settings.update(rivals={"cut": 0.003}, chains={})
        settings["budget"]["schedule"]["steps"] = 1
    write_yaml(settings, file)
    subprocess.run(["barehand", "evidence", "run", *["pose"] * pose], cwd=workspace, check=True)


if __name__ == "__main__":
    parser = ArgumentParser(usage=__doc__)
    for name in ("hands", "workspace"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--pose", action="store_true")
    main(**vars(parser.parse_args()))
