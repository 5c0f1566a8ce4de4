from typing import Any

import timm

from barehand.errors import BarehandError


def pretrained(name: str, **options: Any) -> Any:
    """A timm network with its published weights, frozen. Nothing else is ever put in its place."""
    try:
        network = timm.create_model(name, pretrained=True, **options)
    except Exception as error:  # timm, the hub and its HTTP client each have their own
        raise BarehandError(f"cannot load the pretrained network {name}: {error}") from error
    return network.eval().requires_grad_(False)
