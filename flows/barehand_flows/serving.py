"""Running on schedules: a server, prefect.yaml's deployments, and a worker in this workspace.

The temporary server, which is enough for a single run, has no scheduler.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from prefect import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.exceptions import ObjectAlreadyExists, PrefectHTTPStatusError
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.workers.process import ProcessWorker
from pydantic import ValidationError

from barehand.errors import BarehandError
from barehand.progress import notice
from barehand.workspace.deployments import DEPLOYMENTS, read_definitions
from barehand_flows.processes import running


def serve() -> None:
    """Use the configured server, or else one on loopback, which is started unless it is running."""
    pool, settings = read_definitions().workspace, get_current_settings()
    url = settings.api.url or f"http://127.0.0.1:{settings.server.api.port}/api"
    env = {"PREFECT_API_URL": url, "PREFECT_CLI_PROMPT": "false"}
    with temporary_settings({PREFECT_API_URL: url}):
        problem = _server_problem()
        if problem and settings.api.url:
            raise BarehandError(
                f"no Prefect server answers at {url} ({problem}). Start it, or unset PREFECT_API_URL to get one here"
            )
        with _own_server(settings.server.api.port, env) if problem else nullcontext():
            _claim_pool(pool)
            with running("prefect", "deploy", "--all", env=env, piped=True) as deploy:
                printed = deploy.communicate()[0]
            if deploy.returncode:
                raise BarehandError(f"cannot deploy {DEPLOYMENTS}:\n{printed.strip()}")
            notice(f"Serving {DEPLOYMENTS} as {pool}. The UI is at {url.removesuffix('/api')}")
            with running("prefect", "worker", "start", "--pool", pool, "--type", "process", env=env) as worker:
                raise BarehandError(f"the worker stopped with status {worker.wait()}; the cause is printed above")


def _server_problem() -> Exception | None:
    with get_client(sync_client=True) as client:
        return client.api_healthcheck()


@contextmanager
def _own_server(port: int, env: dict[str, str]) -> Iterator[None]:
    # By default any page in the user's browser may call the API, and so run commands through the worker.
    own_pages = {"PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://127.0.0.1:{port},http://localhost:{port}"}
    with running("prefect", "server", "start", "--host", "127.0.0.1", env=env | own_pages) as server:
        while _server_problem():
            if server.poll() is not None:
                raise BarehandError(f"the server did not start. If port {port} is taken, set PREFECT_SERVER_API_PORT")
            time.sleep(0.2)
        yield


def _claim_pool(name: str) -> None:
    """The pool's description says whose it is, so that no workspace replaces another's deployments."""
    here, template = str(Path.cwd()), ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client:
        try:
            # `prefect work-pool create` would fetch a list of worker types from GitHub.
            pool = WorkPoolCreate(name=name, description=here, type="process", base_job_template=template)
            client.create_work_pool(pool)
        except ObjectAlreadyExists:
            if (owner := client.read_work_pool(name).description) != here:
                raise BarehandError(
                    f"the server's work pool {name} belongs to {owner or 'someone else'}. Change definitions.workspace "
                    f"in {DEPLOYMENTS}, or if this workspace has moved, delete that pool"
                ) from None
        except (PrefectHTTPStatusError, ValidationError) as error:
            raise BarehandError(f"cannot make the work pool {name}: {error}") from error
