from argparse import Namespace
from types import SimpleNamespace

import pytest
import torch
from fairseq.data import Dictionary
from fairseq.models import ARCH_CONFIG_REGISTRY
from torch.nn.utils.rnn import pad_sequence

from priormt.models.transformer_relpos import RelposConfig, RelposTransformer

PAD, TYPES, CLIP = 1, 30, 3
VARIANTS = [
    {},
    {"relative_values": True},
    {"positions": "absolute"},
    {"positions": "both", "decoder_embed_dim": 24, "activation_fn": "gelu"},
]


def build(**options):
    dictionary = Dictionary()
    for index in range(TYPES - len(dictionary)):
        dictionary.add_symbol(str(index))
    config = RelposConfig(
        encoder_layers=2,
        decoder_layers=2,
        encoder_embed_dim=16,
        encoder_ffn_embed_dim=20,
        encoder_attention_heads=2,
        max_relative_position=CLIP,
        **options,
    )
    torch.manual_seed(0)
    task = SimpleNamespace(source_dictionary=dictionary, target_dictionary=dictionary)
    return RelposTransformer.build_model(config, task).eval()


def sentences(*lengths):
    return [torch.randint(4, TYPES, (length,)) for length in lengths]


def padded(rows, side="right"):
    return pad_sequence(rows, True, PAD, padding_side=side)


def logits(model, sources, targets):
    return model(sources, None, targets)[0]


@pytest.mark.parametrize("options", VARIANTS)
@pytest.mark.parametrize("source_side", ["left", "right"])
@pytest.mark.parametrize("target_side", ["left", "right"])
def test_a_sentence_does_not_depend_on_its_batch_or_padding(options, source_side, target_side):
    model = build(**options)
    sources, targets = sentences(2, 11, 6), sentences(9, 1, 5)
    batch = padded(targets, target_side)
    together = logits(model, padded(sources, source_side), batch)
    for source, target, found, row in zip(sources, targets, together, batch, strict=True):
        torch.testing.assert_close(found[row != PAD], logits(model, source[None], target[None])[0])


@pytest.mark.parametrize("options", VARIANTS)
@torch.no_grad()
def test_stepwise_decoding_equals_teacher_forcing_through_reordering(options):
    model = build(**options)
    sources = padded(sentences(4, 9, 6), "left")
    orders = {
        0: [0, 0, 1, 1, 2, 2],  # into beams
        2: [1, 0, 2, 2, 5, 4],  # within beams
        4: [0, 1, 5, 5],  # a sentence finishes
        6: [3, 0, 1],  # any order at all
    }
    encoder_out, state, tokens = model.encoder(sources), {}, torch.zeros(3, 0, dtype=torch.long)
    for step in range(3 * CLIP):
        if step in orders:
            order = torch.tensor(orders[step])
            sources, tokens = sources[order], tokens[order]
            encoder_out = model.encoder.reorder_encoder_out(encoder_out, order)
            if state:
                model.decoder.reorder_incremental_state_scripting(state, order)
        tokens = torch.cat([tokens, torch.randint(4, TYPES, (len(tokens), 1))], dim=1)
        stepwise = model.decoder(tokens, encoder_out, incremental_state=state)[0]
        torch.testing.assert_close(stepwise[:, -1], logits(model, sources, tokens)[:, -1])


@pytest.mark.parametrize("options", VARIANTS)
def test_every_parameter_gets_a_gradient(options):
    model = build(**options).train()
    logits(model, padded(sentences(8, 5)), padded(sentences(4, 7))).square().sum().backward()
    assert [
        name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()
    ] == []


def test_the_encoder_looks_both_ways_and_the_decoder_only_back():
    model = build()
    logits(model, padded(sentences(8)), padded(sentences(8))).square().sum().backward()
    used = {
        side: getattr(model, side).stack.layers[0].self_attention.relative_keys.grad.any(1).tolist()
        for side in ("encoder", "decoder")
    }
    assert used == {"encoder": [True] * 7, "decoder": [True] * 4 + [False] * 3}


@pytest.mark.parametrize(("positions", "tables"), [("relative", 4), ("both", 4), ("absolute", 0)])
def test_tables_sit_in_self_attention_alone(positions, tables):
    names = [
        name for name, _ in build(positions=positions).named_parameters() if "relative" in name
    ]
    assert len(names) == tables
    assert all(".self_attention." in name for name in names)


@pytest.mark.parametrize("options", VARIANTS)
@pytest.mark.parametrize("mode", ["half", "autocast"])
def test_runs_in_low_precision(options, mode):
    model, batch = build(**options), (padded(sentences(8, 5), "left"), padded(sentences(4, 7)))
    expected = logits(model, *batch)
    with torch.autocast("cpu", torch.bfloat16, enabled=mode == "autocast"):
        found = logits(model.half() if mode == "half" else model, *batch)
        trained = logits(model.train(), *batch)
    trained.float().mean().backward()
    torch.testing.assert_close(found.float(), expected, atol=0.1, rtol=0)
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize(
    ("suffix", "shape"),
    [("_small", (3, 3, 256, 512, 4)), ("", (6, 6, 512, 2048, 8)), ("_big", (8, 6, 1024, 4096, 16))],
)
def test_presets_yield_to_flags(suffix, shape):
    def sizes(**flags):
        ARCH_CONFIG_REGISTRY["transformer_relpos" + suffix](args := Namespace(**flags))
        config = RelposConfig.from_namespace(args)
        widths = config.encoder_embed_dim, config.encoder_ffn_embed_dim
        return config.encoder_layers, config.decoder_layers, *widths, config.encoder_attention_heads

    assert sizes() == shape
    assert sizes(encoder_layers=1) == (1, *shape[1:])
