import hashlib
from typing import Any

from torch import nn

from barehand.errors import BarehandError


def pretrained(name: str, **options: Any) -> Any:
    """A timm network with its published weights, frozen. Nothing else is ever put in its place."""
    import timm  # slow to import

    try:
        # Unless it is given the file, timm asks the hub about it every time.
        cached = {"file": cached_weights(name), "custom_load": False}
        network = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=cached, **options)
    except Exception as error:  # timm, the hub and its HTTP client each have their own
        raise BarehandError(f"cannot load the pretrained network {name}: {error}") from error
    return network.eval().requires_grad_(False)


def cached_weights(name: str) -> str | None:
    """The file of a timm network's weights, if it has been downloaded."""
    from huggingface_hub import try_to_load_from_cache
    from timm.models import get_pretrained_cfg

    about = get_pretrained_cfg(name)
    found = about and about.hf_hub_id and try_to_load_from_cache(about.hf_hub_id, "model.safetensors")
    return found if isinstance(found, str) else None


def weights_digest(network: nn.Module) -> str:
    """SHA-256 of a network's weights, by which its cached outputs are filed."""
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()
