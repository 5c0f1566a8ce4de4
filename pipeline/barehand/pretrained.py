import hashlib
from typing import Any

from torch import nn

from barehand.errors import BarehandError


def pretrained(name: str, **options: Any) -> Any:
    """A timm network with its published weights, frozen. Nothing else is ever put in its place."""
    import timm  # slow to import

    try:
        network = timm.create_model(name, pretrained=True, **options)
    except Exception as error:  # timm, the hub and its HTTP client each have their own
        raise BarehandError(f"cannot load the pretrained network {name}: {error}") from error
    return network.eval().requires_grad_(False)


def weights_digest(network: nn.Module) -> str:
    """SHA-256 of a network's weights, by which its cached outputs are filed."""
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()
