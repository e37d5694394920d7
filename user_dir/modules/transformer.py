"""A pre-norm encoder and decoder that work on packed tokens. Shapes are as in attention.py."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .attention import CrossAttention, Distances, KeyValueCache, SelfAttention
from .dropout import Dropout
from .packing import MASKED, Packing

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"relu": F.relu, "gelu": F.gelu}


@dataclass(frozen=True, kw_only=True)
class StackConfig:
    layers: int
    width: int
    ffn_width: int
    heads: int
    clip: int | None  # of relative distances; None switches relative positions off
    relative_values: bool = False
    absolute: bool = False
    activation: str = "relu"
    dropout: float = 0.0
    attention_dropout: float = 0.0
    activation_dropout: float = 0.0


@dataclass
class Encoded:
    states: Tensor  # [N, D]
    packing: Packing


@dataclass
class Source:
    """The encoder's output as each decoder layer attends to it."""

    key_values: list[Tensor]  # [B, S, 2, H, d] for each layer
    mask: Tensor | None

    def select(self, sentences: Tensor) -> "Source":
        key_values = [layer.index_select(0, sentences) for layer in self.key_values]
        return Source(key_values, None if self.mask is None else self.mask[sentences])


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """[N] to [N, D]: all the sines, then all the cosines."""
    half = width // 2
    rates = torch.exp(torch.arange(half, device=positions.device) * (-math.log(10_000) / half))
    angles = positions[:, None] * rates
    return F.pad(torch.cat([angles.sin(), angles.cos()], dim=1), (0, width % 2))


def token_embedding(types: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(types, width)
    nn.init.normal_(embedding.weight, std=width**-0.5)
    return embedding


class Layer(nn.Module):
    def __init__(self, config: StackConfig, source_width: int | None) -> None:
        """A decoder layer has a `source_width`; an encoder layer has none."""
        super().__init__()
        width = config.width
        self.self_attention_norm = nn.LayerNorm(width)
        self.self_attention = SelfAttention(
            width,
            config.heads,
            clip=config.clip,
            relative_values=config.relative_values,
            dropout=config.attention_dropout,
        )
        if source_width:
            self.cross_attention_norm = nn.LayerNorm(width)
            self.cross_attention = CrossAttention(
                width, source_width, config.heads, dropout=config.attention_dropout
            )
        self.ffn_norm = nn.LayerNorm(width)
        self.ffn_in = nn.Linear(width, config.ffn_width)
        self.ffn_out = nn.Linear(config.ffn_width, width)
        self.activation = ACTIVATIONS[config.activation]
        self.activation_dropout = Dropout(config.activation_dropout)
        self.dropout = Dropout(config.dropout)

    def forward(
        self,
        x: Tensor,
        packing: Packing,
        mask: Tensor | None,
        distances: Distances,
        source: tuple[Tensor, Tensor | None] | None = None,
        cache: KeyValueCache | None = None,
    ) -> Tensor:
        update = self.self_attention(self.self_attention_norm(x), packing, mask, distances, cache)
        x = self.dropout(update, add_to=x)
        if source is not None:
            update = self.cross_attention(self.cross_attention_norm(x), packing, *source)
            x = self.dropout(update, add_to=x)
        hidden = self.activation_dropout(self.activation(self.ffn_in(self.ffn_norm(x))))
        return self.dropout(self.ffn_out(hidden), add_to=x)


class Stack(nn.Module):
    def __init__(
        self, config: StackConfig, embedding: nn.Embedding, source_width: int | None = None
    ) -> None:
        super().__init__()
        self.config = config
        self.embedding = embedding
        self.dropout = Dropout(config.dropout)
        self.layers = nn.ModuleList(Layer(config, source_width) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)

    def embed(self, tokens: Tensor, packing: Packing, first_position: int = 0) -> Tensor:
        x = self.embedding(packing.pack(tokens)) * self.config.width**0.5
        if self.config.absolute:
            x = x + sinusoids(packing.positions() + first_position, self.config.width).to(x.dtype)
        return self.dropout(x)

    def distances(self, tokens: Tensor, *, earlier: int = 0, causal: bool) -> Distances:
        length, clip = tokens.size(1), self.config.clip or 0
        return Distances(length, earlier + length, clip=clip, causal=causal, device=tokens.device)


class Encoder(Stack):
    def forward(self, tokens: Tensor, packing: Packing) -> Encoded:
        x = self.embed(tokens, packing)
        mask, distances = packing.key_mask(), self.distances(tokens, causal=False)
        for layer in self.layers:
            x = layer(x, packing, mask, distances)
        return Encoded(self.norm(x), packing)


class Decoder(Stack):
    """Returns features. The output layer is the embedding, tied."""

    def project_source(self, encoded: Encoded) -> Source:
        attentions = (module for module in self.modules() if isinstance(module, CrossAttention))
        key_values = [each.project_source(encoded.states, encoded.packing) for each in attentions]
        return Source(key_values, encoded.packing.key_mask())

    def forward(self, tokens: Tensor, packing: Packing, source: Source) -> Tensor:
        """Teacher forcing: [B, T] to [N, D]."""
        length = tokens.size(1)
        mask = torch.full((length, length), MASKED, device=tokens.device).triu(1)
        if (padding := packing.key_mask()) is not None:
            mask = mask + padding
        x, distances = self.embed(tokens, packing), self.distances(tokens, causal=True)
        for layer, key_value in zip(self.layers, source.key_values, strict=True):
            x = layer(x, packing, mask, distances, (key_value, source.mask))
        return self.norm(x)

    def step(
        self, tokens: Tensor, position: int, source: Source, caches: list[KeyValueCache]
    ) -> Tensor:
        """One step of decoding: [B, 1] to [B, D]."""
        packing = Packing(torch.ones_like(tokens, dtype=torch.bool))
        x = self.embed(tokens, packing, position)
        distances = self.distances(tokens, earlier=position, causal=True)
        for layer, key_value, cache in zip(self.layers, source.key_values, caches, strict=True):
            x = layer(x, packing, None, distances, (key_value, source.mask), cache)
        return self.norm(x)
