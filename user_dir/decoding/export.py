"""Writing a checkpoint as a CTranslate2 model, whose own converter knows only stock fairseq."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2.specs import (
    Activation,
    TransformerDecoderSpec,
    TransformerEncoderSpec,
    TransformerSpec,
    model_spec,
)
from torch import Tensor, nn

from ..errors import UserError
from ..models.transformer_relpos import RelposTransformer
from ..modules.transformer import Layer, Stack, sinusoids
from ..storage import whole_folder
from ..text.pipeline import FILE_NAMES, MAX_TOKENS
from ..text.symbols import EOS
from .checkpoint import task_for
from .ensemble import Ensemble
from .exported import FORMAT, MARKER
from .members import load_mixture

OWN_NAMES = (MARKER, *FILE_NAMES, "model.bin", "config.json", "*_vocabulary.json")


def export(
    checkpoint: Path, destination: Path, *, int8: bool = False, overwrite: bool = False
) -> None:
    with whole_folder(destination, own_names=OWN_NAMES, overwrite=overwrite) as folder:
        task = task_for(checkpoint, None, cpu=True)
        (model,) = load_mixture(Ensemble([checkpoint], [1.0]), task).models
        if not isinstance(model, RelposTransformer):
            raise UserError("only transformer_relpos models export; translate with the checkpoint")
        encoder, decoder = model.encoder.stack, model.decoder.stack
        if encoder.config.clip and encoder.config.absolute:
            raise UserError(
                "CTranslate2 cannot run --positions both; translate with the checkpoint, "
                "or train with --positions relative"
            )

        positions = task.text.lengths.longest_output(MAX_TOKENS) + 1
        spec = TransformerSpec(
            _stack_spec(TransformerEncoderSpec, encoder, positions),
            _stack_spec(TransformerDecoderSpec, decoder, positions),
        )
        spec.encoder.embeddings[0].weight = _array(encoder.embedding.weight)
        spec.decoder.embeddings.weight = _array(decoder.embedding.weight)
        spec.decoder.projection.weight = _array(decoder.embedding.weight)
        spec.register_source_vocabulary(task.text.source.symbols)
        spec.register_target_vocabulary(task.text.target.symbols)
        spec.config.add_source_eos = True
        spec.config.decoder_start_token = EOS
        spec.config.layer_norm_epsilon = decoder.norm.eps

        spec.validate()
        spec.optimize(quantization="int8" if int8 else None)
        spec.save(str(folder))
        task.text.save(folder)
        (folder / MARKER).write_text(json.dumps({"format": FORMAT, "int8": int8}) + "\n")


def _stack_spec(kind: Any, stack: Stack, positions: int) -> Any:
    config = stack.config
    spec = kind(
        config.layers,
        config.heads,
        activation=Activation[config.activation.upper()],
        relative_position=bool(config.clip),
    )
    if config.absolute:
        spec.position_encodings.encodings = _array(sinusoids(torch.arange(positions), config.width))
    _copy_norm(spec.layer_norm, stack.norm)
    for layer_spec, layer in zip(spec.layer, stack.layers, strict=True):
        assert isinstance(layer, Layer)
        _copy_layer(layer_spec, layer)
    return spec


def _copy_layer(spec: Any, layer: Layer) -> None:
    own = layer.self_attention
    _copy_norm(spec.self_attention.layer_norm, layer.self_attention_norm)
    _copy_linears(spec.self_attention.linear, [own.qkv, own.out])
    if own.relative_keys is not None:
        spec.self_attention.relative_position_keys = _array(own.relative_keys)
        # The spec asks for this table, but the runtime skips the term when it is absent.
        spec.self_attention.relative_position_values = (
            model_spec.OPTIONAL if own.relative_values is None else _array(own.relative_values)
        )
    if hasattr(layer, "cross_attention"):
        cross = layer.cross_attention
        _copy_norm(spec.attention.layer_norm, layer.cross_attention_norm)
        _copy_linears(spec.attention.linear, [cross.query, cross.key_value, cross.out])
    _copy_norm(spec.ffn.layer_norm, layer.ffn_norm)
    _copy_linears([spec.ffn.linear_0, spec.ffn.linear_1], [layer.ffn_in, layer.ffn_out])


def _copy_linears(specs: list[Any], linears: list[nn.Linear]) -> None:
    for spec, linear in zip(specs, linears, strict=True):
        spec.weight, spec.bias = _array(linear.weight), _array(linear.bias)


def _copy_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().float().numpy()
