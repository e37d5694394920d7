"""text [SEP] contexts, cut to a length."""

from typing import Any

from ..errors import UserError
from .examples import Examples

Tokens = dict[str, list[int]]  # a model's inputs for one row, without padding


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
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    backend.no_truncation()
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
        whole = backend.post_process(text, context)
        rows.append({"input_ids": whole.ids})
        if "token_type_ids" in tokenizer.model_input_names:
            rows[-1]["token_type_ids"] = whole.type_ids
    return rows


def _first(encoding: Any, length: int) -> Any:
    if len(encoding) <= length:
        return encoding
    cut = type(encoding).merge([encoding])  # a copy
    cut.truncate(length)
    return cut
