from torch import Tensor, nn

from barehand.errors import BarehandError
from barehand.nets.tensors import imagenet_normalised
from barehand.pretrained import pretrained

PATCH = 16


class Dino(nn.Module):
    """t(X): the frozen ViT's patch tokens, [N, patches, width], row by row."""

    def __init__(self, name: str, size: int) -> None:
        super().__init__()
        self.vit = pretrained(name, img_size=size, num_classes=0)
        if self.vit.patch_embed.patch_size != (PATCH, PATCH):
            raise BarehandError(f"paper.backbone: {name} does not have patches of {PATCH} pixels")
        self.width: int = self.vit.embed_dim

    def forward(self, image: Tensor) -> Tensor:
        return self.vit.forward_features(imagenet_normalised(image))[:, self.vit.num_prefix_tokens :]
