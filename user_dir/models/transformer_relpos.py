"""`--arch transformer_relpos`: the flags, the presets and fairseq's model interface."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Optional

import torch
from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from fairseq.models import (
    FairseqEncoder,
    FairseqEncoderDecoderModel,
    FairseqIncrementalDecoder,
    register_model,
    register_model_architecture,
)
from torch import Tensor
from torch.nn import functional as F

from ..errors import UserError
from ..modules.attention import KeyValueCache
from ..modules.packing import Packing
from ..modules.transformer import Decoder, Encoded, Encoder, Source, StackConfig, token_embedding

Positions: Any = ChoiceEnum(["relative", "absolute", "both"])
Activation: Any = ChoiceEnum(["relu", "gelu"])


def _flag(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass
class RelposConfig(FairseqDataclass):
    positions: Positions = _flag("relative", "how the model learns word order")
    max_relative_position: int = _flag(16, "distances beyond this share one table row")
    relative_values: bool = _flag(False, "add a relative term to the values too")
    encoder_layers: int = _flag(6, "number of encoder layers")
    encoder_embed_dim: int = _flag(512, "encoder width")
    encoder_ffn_embed_dim: int = _flag(2048, "encoder feed-forward width")
    encoder_attention_heads: int = _flag(8, "number of encoder heads")
    decoder_layers: int = _flag(6, "number of decoder layers")
    decoder_embed_dim: Optional[int] = _flag(None, "decoder width; the encoder's by default")
    decoder_ffn_embed_dim: Optional[int] = _flag(None, "the encoder's by default")
    decoder_attention_heads: Optional[int] = _flag(None, "the encoder's by default")
    activation_fn: Activation = _flag("relu", "feed-forward activation")
    dropout: float = _flag(0.1, "dropout on embeddings and sublayer outputs")
    attention_dropout: float = _flag(0.0, "dropout on attention weights")
    activation_dropout: float = _flag(0.0, "dropout inside the feed-forward layers")
    share_all_embeddings: bool = _flag(False, "one embedding for both sides")
    # Accepted so that command lines written for the stock Transformer keep working.
    share_decoder_input_output_embed: bool = _flag(False, "always on")
    encoder_normalize_before: bool = _flag(False, "always on")
    decoder_normalize_before: bool = _flag(False, "always on")


def _stack_config(cfg: RelposConfig, side: str) -> StackConfig:
    def size(name: str) -> int:
        return getattr(cfg, f"{side}_{name}") or getattr(cfg, f"encoder_{name}")

    if size("embed_dim") % size("attention_heads"):
        raise UserError(f"--{side}-embed-dim must be a multiple of --{side}-attention-heads")
    if cfg.max_relative_position < 1:
        raise UserError("--max-relative-position must be 1 or more; see --positions absolute")
    return StackConfig(
        layers=getattr(cfg, f"{side}_layers"),
        width=size("embed_dim"),
        ffn_width=size("ffn_embed_dim"),
        heads=size("attention_heads"),
        clip=None if str(cfg.positions) == "absolute" else cfg.max_relative_position,
        relative_values=cfg.relative_values,
        absolute=str(cfg.positions) != "relative",
        activation=str(cfg.activation_fn),
        dropout=cfg.dropout,
        attention_dropout=cfg.attention_dropout,
        activation_dropout=cfg.activation_dropout,
    )


@dataclass
class EncoderOutput:
    """Beam search copies and reorders only `sentences`, never the states."""

    encoded: Encoded
    sentences: Tensor  # the source sentence of each decoder row


class RelposEncoder(FairseqEncoder):
    def __init__(self, dictionary: Any, stack: Encoder) -> None:
        super().__init__(dictionary)
        self.stack = stack

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None) -> EncoderOutput:
        encoded = self.stack(src_tokens, Packing(src_tokens != self.dictionary.pad()))
        return EncoderOutput(encoded, torch.arange(len(src_tokens), device=src_tokens.device))

    def reorder_encoder_out(self, encoder_out: EncoderOutput, new_order: Tensor) -> EncoderOutput:
        return replace(encoder_out, sentences=encoder_out.sentences[new_order])


class _Search:
    """What step-wise decoding keeps between steps."""

    def __init__(self, source: Source) -> None:
        self.caches = [KeyValueCache() for _ in source.key_values]
        self._whole = self._selected = source
        self._sentences: Tensor | None = None

    def source_for(self, sentence_of_row: Tensor) -> Source:
        """One copy of each source for a whole beam, selected anew only when sentences finish."""
        sentences, rows = sentence_of_row.unique_consecutive(return_counts=True)
        if (rows != rows[0]).any():
            sentences = sentence_of_row
        if self._sentences is None or not torch.equal(sentences, self._sentences):
            self._sentences, self._selected = sentences, self._whole.select(sentences)
        return self._selected


class RelposDecoder(FairseqIncrementalDecoder):
    def __init__(self, dictionary: Any, stack: Decoder) -> None:
        super().__init__(dictionary)
        self.stack = stack

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: EncoderOutput,
        incremental_state: dict[str, _Search] | None = None,
    ) -> tuple[Tensor, dict[str, None]]:
        if incremental_state is None:
            source = self.stack.project_source(encoder_out.encoded).select(encoder_out.sentences)
            packing = Packing(prev_output_tokens != self.dictionary.pad())
            features = packing.unpack(self.stack(prev_output_tokens, packing, source))
        else:
            if "search" not in incremental_state:
                incremental_state["search"] = _Search(
                    self.stack.project_source(encoder_out.encoded)
                )
            search = incremental_state["search"]
            source = search.source_for(encoder_out.sentences)
            position = prev_output_tokens.size(1) - 1
            features = self.stack.step(prev_output_tokens[:, -1:], position, source, search.caches)
            features = features[:, None]
        return self.output_layer(features), {"attn": None}

    def output_layer(self, features: Tensor) -> Tensor:
        return F.linear(features, self.stack.embedding.weight)

    def reorder_incremental_state(self, state: dict[str, _Search], new_order: Tensor) -> None:
        for cache in state["search"].caches:
            cache.reorder(new_order)

    # fairseq's default searches all submodules for states, at every step.
    reorder_incremental_state_scripting = reorder_incremental_state

    def max_positions(self) -> int:
        return int(super().max_positions())


@register_model("transformer_relpos", dataclass=RelposConfig)
class RelposTransformer(FairseqEncoderDecoderModel):
    @classmethod
    def build_model(cls, cfg: RelposConfig, task: Any) -> "RelposTransformer":
        source, target = task.source_dictionary, task.target_dictionary
        encoder, decoder = _stack_config(cfg, "encoder"), _stack_config(cfg, "decoder")
        source_embedding = target_embedding = token_embedding(len(source), encoder.width)
        if not cfg.share_all_embeddings:
            target_embedding = token_embedding(len(target), decoder.width)
        elif source != target or encoder.width != decoder.width:
            raise UserError(
                "--share-all-embeddings needs one width and one dictionary for both sides; "
                "prepare the data with --lm-source --full-vocab"
            )
        return cls(
            RelposEncoder(source, Encoder(encoder, source_embedding)),
            RelposDecoder(target, Decoder(decoder, target_embedding, encoder.width)),
        )

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        packed_features: bool = False,
    ) -> Any:
        """fairseq's logits or, with `packed_features`, the real tokens' features [N, D]."""
        encoder_out = self.encoder(src_tokens)
        if not packed_features:
            return self.decoder(prev_output_tokens, encoder_out)
        packing = Packing(prev_output_tokens != self.decoder.dictionary.pad())
        stack = self.decoder.stack
        return stack(prev_output_tokens, packing, stack.project_source(encoder_out.encoded))

    @property
    def output_weight(self) -> Tensor:
        return self.decoder.stack.embedding.weight

    def set_num_updates(self, num_updates: int) -> None:
        """No module needs it, and fairseq's default walks them all at every update."""


def _preset(**sizes: int) -> Callable[[Any], None]:
    def fill_in(args: Any) -> None:
        for name, size in sizes.items():
            setattr(args, name, getattr(args, name, size))

    return fill_in


register_model_architecture("transformer_relpos", "transformer_relpos_small")(
    _preset(
        encoder_layers=3,
        decoder_layers=3,
        encoder_embed_dim=256,
        encoder_ffn_embed_dim=512,
        encoder_attention_heads=4,
    )
)
register_model_architecture("transformer_relpos", "transformer_relpos_big")(
    _preset(
        encoder_layers=8,
        decoder_layers=6,
        encoder_embed_dim=1024,
        encoder_ffn_embed_dim=4096,
        encoder_attention_heads=16,
    )
)
