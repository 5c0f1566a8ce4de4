from collections.abc import Iterator
from typing import Literal, NamedTuple

from barehand.errors import BarehandError
from barehand.workspace.create import profile_params
from barehand.workspace.doctor.check import Note
from barehand.workspace.doctor.machine import machine_checks
from barehand.workspace.doctor.storage import storage_checks
from barehand.workspace.params import PARAMS, checked_params, load_params


class Diagnosis(NamedTuple):
    verdict: Literal["ok", "note", "FAIL"]
    topic: str
    detail: str


def diagnose() -> Iterator[Diagnosis]:
    """Outside a workspace, the machine is judged by the lab profile."""
    params = load_params() if PARAMS.exists() else checked_params(profile_params("lab"))
    for topic, check in [*machine_checks(params), *(storage_checks(params) if PARAMS.exists() else [])]:
        try:
            yield Diagnosis("ok", topic, check())
        except Note as note:
            yield Diagnosis("note", topic, str(note))
        except (BarehandError, OSError) as error:
            yield Diagnosis("FAIL", topic, str(error))
