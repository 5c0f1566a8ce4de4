"""From DINO's tokens to the bare hand's structure (§3.1)."""

import math

import torch
from timm.layers import build_sincos2d_pos_embed
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from barehand.nets.tokenizer import MapDecoder

EPSILON = 1e-5


def masked_patches(saliency: Tensor, ratio: float, sample: bool) -> Tensor:
    """Eq 3: which of [N, patches] to hide. Sampled in training; at inference, simply the least salient."""
    count = round(ratio * saliency.shape[1])
    odds = 1 - saliency + EPSILON
    chosen = torch.multinomial(odds, count) if sample and count else odds.topk(count).indices
    return torch.zeros_like(saliency, dtype=torch.bool).scatter(1, chosen, True)


class Sketcher(nn.Module):
    """E_s, the ViT decoder, with its own copy of the tokenizer's F_s so that the two can be tuned together."""

    def __init__(
        self, token_width: int, width: int, depth: int, masked: float, codebook: int, decoder_width: int
    ) -> None:
        super().__init__()
        self.config = {
            "token_width": token_width,
            "width": width,
            "depth": depth,
            "masked": masked,
            "codebook": codebook,
            "decoder_width": decoder_width,
        }
        self.masked = masked
        self.embed = nn.Linear(token_width, width)
        self.mask_token = nn.Parameter(0.02 * torch.randn(width))
        self.blocks = nn.Sequential(*(Block(width, num_heads=width // 32, qkv_bias=True) for _ in range(depth)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, codebook))
        self.decoder = MapDecoder(codebook, decoder_width)

    def logits(self, tokens: Tensor, saliency: Tensor) -> Tensor:
        """E_s[t_M(X)] before its softmax: [N, codebook, H / 16, W / 16]."""
        side = math.isqrt(tokens.shape[1])
        hidden = masked_patches(saliency, self.masked, sample=self.training)
        features = torch.where(hidden[..., None], self.mask_token, self.embed(tokens))
        positions = build_sincos2d_pos_embed([side, side], len(self.mask_token), temperature=100, device=tokens.device)
        return self.head(self.blocks(features + positions)).float().mT.unflatten(2, (side, side))

    def forward(self, tokens: Tensor, saliency: Tensor) -> Tensor:
        """Eq 7: S(X)."""
        return self.decoder(self.logits(tokens, saliency).softmax(dim=1))
