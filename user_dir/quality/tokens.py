"""A model's inputs: text [SEP] contexts cut to a length, or a long text in windows."""

import math
from typing import Any

from ..errors import UserError
from .examples import Examples

Tokens = dict[str, list[int]]  # a model's inputs for one row, without padding
MATCHED_TOKENS = 4096  # of each context


def length_limit(model: Any, wanted: int | None) -> int:
    """With relative positions alone, as in DeBERTa-v3, a model can read past its own length."""
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    if table is None:
        return wanted or model.config.max_position_embeddings
    # RoBERTa's positions start after its padding's.
    longest = table.num_embeddings - (0 if table.padding_idx is None else table.padding_idx + 1)
    if wanted and wanted > longest:
        raise UserError(f"{model.name_or_path} reads {longest} tokens; lower --max-length to that")
    return wanted or longest


def tokenize(
    tokenizer: Any, examples: Examples, max_length: int, *, with_contexts: bool
) -> list[Tokens]:
    """The last context gives way first, and the text only when no context is left."""
    backend = _backend(tokenizer)
    is_pair = with_contexts and bool(examples.contexts[0])
    room = max_length - backend.num_special_tokens_to_add(is_pair)
    texts = backend.encode_batch_fast(examples.texts, add_special_tokens=False)
    separator = f" {tokenizer.sep_token or ''} "
    # A long prompt is tokenised once, however many texts answer it.
    distinct = list(dict.fromkeys(examples.contexts)) if is_pair else []
    encoded = backend.encode_batch_fast(
        list(map(separator.join, distinct)), add_special_tokens=False
    )
    context_of = dict(zip(distinct, encoded, strict=True))

    rows = []
    for text, contexts in zip(texts, examples.contexts, strict=True):
        text = _first(text, room)
        context = _first(context_of[contexts], room - len(text)) if is_pair else None
        rows.append(_inputs(tokenizer, backend.post_process(text, context)))
    return rows


def windows(tokenizer: Any, texts: list[str], max_length: int) -> list[list[Tokens]]:
    """Each text in pieces that the model can read."""
    backend = _backend(tokenizer)
    room = max_length - backend.num_special_tokens_to_add(False)
    found = []
    for text in backend.encode_batch_fast(texts, add_special_tokens=False):
        count = math.ceil(min(len(text), MATCHED_TOKENS) / room) or 1
        first = backend.post_process(_first(text, room))
        found.append([_inputs(tokenizer, each) for each in [first, *first.overflowing][:count]])
    return found


def _backend(tokenizer: Any) -> Any:
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    return tokenizer.backend_tokenizer


def _inputs(tokenizer: Any, encoding: Any) -> Tokens:
    inputs = {"input_ids": encoding.ids}
    if "token_type_ids" in tokenizer.model_input_names:
        inputs["token_type_ids"] = encoding.type_ids
    return inputs


def _first(encoding: Any, length: int) -> Any:
    if len(encoding) <= length:
        return encoding
    cut = type(encoding).merge([encoding])  # a copy
    cut.truncate(length)
    return cut
