import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import barehand  # noqa: F401  (turns telemetry off before DVC or Prefect is imported)

pytest_plugins = ["s3_servers", "fake_mano"]

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("AWS_PROFILE", "AWS_ENDPOINT", "PREFECT_API"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",  # nothing listens; the S3 fixtures put their own in its place
    PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
)
if "PYTEST_XDIST_WORKER" in os.environ:  # each has one core, on which torch's threads would wait for each other
    os.environ.update(MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# The first makes the workspace that others copy, and the next three do not wait for it.
SLOW_FILES = ["pipeline", "docs", "upgrade", "cluster", "evidence", "schedules", "publishing", "faults", "ranks"]


def pytest_collection_modifyitems(items):
    """Slow files first, so that both workers end together."""
    places = {f"test_{name}": place for place, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


@pytest.fixture(scope="session", autouse=True)
def no_personal_settings(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "aws").touch()
    os.environ.update(
        PREFECT_HOME=str(home), AWS_CONFIG_FILE=str(home / "aws"), AWS_SHARED_CREDENTIALS_FILE=str(home / "aws")
    )


@pytest.fixture(scope="session")
def studio():
    from barehand.mesh.open_hand import open_hand_folder
    from barehand.render.priors import Studio

    return Studio(open_hand_folder(), size=64, margin=1.5, seed=0)


@pytest.fixture(scope="session")
def hands(studio):
    from barehand.mesh.model import load_hands

    return load_hands(studio.hands)


@pytest.fixture(scope="session")
def renders(studio):
    from barehand.config import DOMAINS
    from barehand.render.photos import render_photos

    return {domain: list(render_photos(studio, domain, domain, range(12))) for domain in DOMAINS}


@pytest.fixture(scope="session")
def pools(renders, tmp_path_factory):
    from barehand.train.pools import Pool, Pools

    folder = tmp_path_factory.mktemp("pools")
    pools = {domain: Pool(folder / domain, samples) for domain, samples in renders.items()}
    return Pools(photos=pools, renders=pools)


@pytest.fixture(scope="session")
def demo():
    from barehand.workspace.create import profile_params
    from barehand.workspace.params import checked_params

    return checked_params(profile_params("demo"))
