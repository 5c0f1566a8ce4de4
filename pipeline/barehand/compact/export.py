"""A model's folder: its weights, and beside them the ONNX graphs that `recovery.model` runs, in float32 and int8."""

import logging
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from io import BytesIO
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from safetensors.torch import load_file
from torch import Tensor, nn

from barehand.compact.network import FindAndPaint
from barehand.config import MODES
from barehand.models import WEIGHTS
from barehand.store.files import atomic
from barehand.train.mattes import matte_of
from barehand.train.weights import describe, save_network

FEATURES = ["hand", "found4", "found8", "found16"]
# Pixels and colours stay in float32, since 8 bits after each operation would show. Only the layers are rounded.
ROUNDED = ["Conv", "LeakyRelu", "Add", "Transpose", "Gather"]


class _Finding(nn.Module):
    inputs, outputs = ("crops", "modes"), ("logits", "convictions", *FEATURES)

    def __init__(self, network: FindAndPaint) -> None:
        super().__init__()
        self.finder = network.finder

    def forward(self, crops: Tensor, modes: Tensor) -> tuple[Tensor, ...]:
        found = self.finder(unit(crops), modes)
        return found.logits.squeeze(1), found.conviction, found.structure[:, 3:].sigmoid(), *found[3:]


class _Painting(nn.Module):
    inputs, outputs = ("crops", "mattes", *FEATURES), ("fills", "flaws")

    def __init__(self, network: FindAndPaint) -> None:
        super().__init__()
        self.painter = network.painter

    def forward(self, crops: Tensor, mattes: Tensor, *found: Tensor) -> tuple[Tensor, Tensor]:
        fills, flaws = self.painter(unit(crops), mattes[:, None], *found)
        return pictures(fills), flaws.squeeze(1).sigmoid()


def unit(images: Tensor) -> Tensor:
    """uint8 [N, H, W, 3] -> [N, 3, H, W] in [-1, 1]."""
    return images.permute(0, 3, 1, 2).float() / 127.5 - 1


def pictures(images: Tensor) -> Tensor:
    return (127.5 * images + 128).clamp(0, 255).to(torch.uint8).permute(0, 2, 3, 1)


def save_model(network: FindAndPaint, folder: Path, typical: Sequence[np.ndarray]) -> None:
    export_graphs(network, folder, typical)
    save_network(network, folder)


def load_model(folder: Path) -> FindAndPaint:
    """Format 1 has one block more, and lacks some layers, which add nothing until they are trained."""
    about = describe(folder, FindAndPaint.__name__)
    is_old = about["format"] == 1
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        network = FindAndPaint(**{"deep_stem": is_old} | about["config"])
    network.load_state_dict(load_file(folder / WEIGHTS), strict=not is_old)
    return network.eval().requires_grad_(False)


def convert(folder: Path, out: Path) -> None:
    export_graphs(load_model(folder), out)


@torch.no_grad()
def export_graphs(network: FindAndPaint, folder: Path, typical: Sequence[np.ndarray] = ()) -> None:
    """`typical` are uint8 crops, marked and bare, from which int8 takes its ranges. Without them it is left out."""
    network = deepcopy(network).to("cpu", torch.float32, memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    finding, painting, size = _Finding(network), _Painting(network), network.config["size"]
    feeds: dict[str, list[dict[str, Tensor]]] = {"finder": [], "painter": []}
    for index, crop in enumerate(typical or [np.zeros((size, size, 3), np.uint8)]):
        crops, modes = (
            torch.tensor(crop[None]),
            torch.tensor([MODES.index("markers" if (index + 1) % 8 else "objects")]),
        )
        logits, _, *found = finding(crops, modes)
        feeds["finder"].append(dict(zip(finding.inputs, (crops, modes), strict=True)))
        feeds["painter"].append(dict(zip(painting.inputs, (crops, matte_of(logits), *found), strict=True)))
    # The finder comes last, since a folder that has it is taken to be whole.
    for name, part, outputs in (("painter", painting, painting.outputs), ("finder", finding, finding.outputs)):
        graph = traced(part, feeds[name][0], outputs)
        onnx.helper.set_model_props(graph, {key: str(network.config[key]) for key in ("size", "margin")})
        if typical:
            _save_in_int8(deepcopy(graph), feeds[name], folder / f"{name}.int8.onnx")
        save_graph(graph, folder / f"{name}.onnx")


def traced(network: nn.Module, feed: Mapping[str, Tensor], outputs: Sequence[str]) -> onnx.ModelProto:
    """It takes any number of pictures, of any size."""
    planes = {4: (2, 3), 3: (1, 2), 1: ()}
    free = {name: (0, *planes[value.ndim - (value.dtype == torch.uint8)]) for name, value in feed.items()}
    axes = {name: {axis: f"{name}_{axis}" for axis in free[name]} for name in feed}
    # The exporter that replaces this one takes a minute where this takes a second.
    with BytesIO() as file, warnings.catch_warnings(action="ignore"):
        names = {"input_names": list(feed), "output_names": list(outputs), "dynamic_axes": axes}
        torch.onnx.export(network, tuple(feed.values()), file, dynamo=False, opset_version=19, **names)  # type: ignore[arg-type]
        return onnx.load_from_string(file.getvalue())


def save_graph(graph: onnx.ModelProto, path: Path) -> None:
    """Weights that half precision holds exactly are stored in it, and widened as the graph loads."""
    for weights in graph.graph.initializer:
        values, name = numpy_helper.to_array(weights), weights.name
        if (
            values.dtype == np.float32
            and values.size > 256
            and np.array_equal(half := values.astype(np.float16), values)
        ):
            weights.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            graph.graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    with atomic(path) as partial:
        partial.write_bytes(graph.SerializeToString())


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterable[Mapping[str, Tensor]]) -> None:
        self.feeds = ({name: value.numpy() for name, value in feed.items()} for feed in feeds)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def _save_in_int8(graph: onnx.ModelProto, feeds: Iterable[Mapping[str, Tensor]], path: Path) -> None:
    layers: list[str] = []
    features: set[str] = set()
    for node in graph.graph.node:
        if node.op_type == "Conv" or (node.op_type in ROUNDED and node.input[0] in features):
            layers.append(node.name)
            features.update(node.output)
    logging.disable(logging.WARNING)  # it advises steps that these graphs do not need
    try:
        with atomic(path) as partial:
            quantization.quantize_static(
                graph,
                partial,
                _Feeds(feeds),
                nodes_to_quantize=layers,
                per_channel=True,
                reduce_range=True,  # weights of 7 bits, or sums overflow on processors without VNNI
                activation_type=quantization.QuantType.QUInt8,
            )
    finally:
        logging.disable(logging.NOTSET)
