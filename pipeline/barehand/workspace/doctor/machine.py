"""Checks of the device, models, renderer and disk."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import timm
import torch

from barehand.config import Backend, Params
from barehand.device import has_bfloat16, pick_device
from barehand.errors import BarehandError
from barehand.hand import detector_models
from barehand.metrics.features import FID_INCEPTION
from barehand.pretrained import cached_weights
from barehand.recovery.translators import CompactModel, model_folder
from barehand.render.maps import Surface
from barehand.render.priors import BACKENDS
from barehand.store.files import cache_folder
from barehand.workspace.doctor.check import Check, Note
from barehand.workspace.params import PARAMS

SPARE_BYTES = 2e9
PRIOR_BYTES_A_PIXEL = 2.2


def machine_checks(params: Params) -> Iterator[Check]:
    yield "device", partial(_device, params)
    if params.runtime.ray:
        yield "device", _ray
    for model in dict.fromkeys(["shipped", params.compact.start or "shipped"]):
        yield "models", partial(_translator, model)
    yield "models", _detector
    paper = [params.paper.backbone, params.translator.backbone_weights] if params.paper.structures else []
    for name in dict.fromkeys(filter(None, [*params.evaluate.extractors, *paper])):
        yield "models", partial(_pretrained, name)
    yield "renderer", partial(_renderer, params.priors.backend)
    priors = 0 if any(Path("data/priors").glob("*")) else params.priors.count * params.crops.size**2
    yield "disk", partial(_disk, Path.cwd(), SPARE_BYTES + 2 * PRIOR_BYTES_A_PIXEL * priors)  # DVC caches a copy
    yield "disk", partial(_disk, cache_folder(), SPARE_BYTES)


def _device(params: Params) -> str:
    device = pick_device(params.runtime.device)
    precision = "bfloat16" if has_bfloat16(device) else "float32"
    if device.type == "cuda":
        return f"{torch.cuda.device_count()} of {torch.cuda.get_device_name()}, in {precision}"
    if params.runtime.device == "auto" and shutil.which("nvidia-smi"):
        raise Note("there is an NVIDIA driver, but torch finds no GPU. Install a torch that is built for its CUDA")
    return f"the CPU, in {precision}"


def _ray() -> str:
    if not find_spec("ray"):
        raise BarehandError("runtime.ray is set, but Ray is missing. Install barehand with its extra, as '.[ray]'")
    return "Ray is installed"


def _translator(model: str) -> str:
    try:
        return f"{model}, for crops of {CompactModel(model_folder(model), torch.device('cpu')).size} px"
    except BarehandError as error:
        fix = "Install barehand again" if model == "shipped" else "Set compact.start to a model's folder, or to shipped"
        raise BarehandError(f"{error}. {fix}") from error


def _detector() -> str:
    variable = detector_models.FOLDER_VARIABLE
    if not os.environ.get(variable) and len(list(cache_folder().glob("detector/*.tflite"))) < 2:
        raise Note(f"the hand detector will be fetched on first use. Offline, set {variable} to a folder that has it")
    try:
        files = [detector_models.model_file(name) for name in detector_models.SHA256]
    except FileNotFoundError as error:
        raise BarehandError(f"{error.filename} is missing. Put it there, or unset {variable}") from error
    return f"the hand detector, in {files[0].parent}"


def _pretrained(name: str) -> str:
    if name == FID_INCEPTION:
        found = any(Path(torch.hub.get_dir()).glob("checkpoints/weights-inception-*"))
    elif not timm.is_model_pretrained(name):
        raise BarehandError(f"{name} is not one of timm's pretrained networks. Correct it in {PARAMS}")
    else:
        found = bool(cached_weights(name))
    if not found:
        raise Note(f"{name} will be fetched on first use. Offline, copy ~/.cache from a machine that has run it")
    return name


def _renderer(backend: Backend) -> str:
    corners = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1]], np.float32)
    triangle = Surface(corners, np.array([[0, 1, 2]], np.int32), np.zeros((1, 3, 2), np.float32), np.ones(1, np.uint8))
    if not BACKENDS[backend](triangle, np.diag([32.0, 32.0, 1.0]), 32).mask.any():
        raise BarehandError(f"{backend} drew nothing. Set priors.backend to the other renderer")
    return backend


def _disk(folder: Path, needed: float) -> str:
    free = shutil.disk_usage(folder).free
    found = f"{free / 1e9:,.1f} GB free in {folder}"
    if free < needed:
        raise BarehandError(
            f"{found}, and a run needs {needed / 1e9:,.1f} besides its photos. Free some: "
            "`dvc gc --workspace --not-in-remote` drops old outputs that have been pushed"
        )
    return found
