"""Tiny language models with random weights and real tokenizers, made on the spot."""

import torch
import transformers
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

# As in Llama 3, punctuation takes the newlines after it into its token.
MERGING_ENDS = r" ?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+"
SPECIALS = ["<s>", "<|eot_id|>"]
OTHER_WORDS = "Zebras quickly judge vexing problems, whereas penguins never worry!\n"
LLAMA_1B = {
    "vocab_size": 128_256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "tie_word_embeddings": True,
    "initializer_range": 0.02,
}


def make_tokenizer(lines, style="plain", size=600):
    """`plain` is byte-level, as SmolLM2; `merging` is as Llama 3; `metaspace` is as Llama 2."""
    text = [f" {line}\n" for line in lines] + [OTHER_WORDS] * 50
    if style == "metaspace":
        tokenizer = Tokenizer(models.BPE(byte_fallback=True))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        tokenizer.decoder = decoders.Sequence(
            [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
        )
        byte_pieces = [f"<0x{byte:02X}>" for byte in range(256)]
        trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=SPECIALS + byte_pieces)
        tokenizer.train_from_iterator([line.strip() for line in text], trainer)
        plain = Tokenizer(tokenizer.model)  # in which the bytes are not special tokens
        plain.pre_tokenizer, plain.decoder = tokenizer.pre_tokenizer, tokenizer.decoder
        tokenizer = plain
    else:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                *([pre_tokenizers.Split(Regex(MERGING_ENDS), "isolated")] * (style == "merging")),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=style == "plain"),
            ]
        )
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=size, special_tokens=SPECIALS, initial_alphabet=alphabet
        )
        tokenizer.train_from_iterator(text, trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=SPECIALS[0], eos_token=SPECIALS[1]
    )


def make_teacher(
    folder, lines, *, style="plain", architecture="llama", seed=0, learned=600, **settings
):
    tokenizer = make_tokenizer(lines, style, learned)
    if "vocab_size" in settings:
        tokenizer.add_tokens(
            [f"<|reserved_{i}|>" for i in range(len(tokenizer), settings["vocab_size"])]
        )
    settings = {
        "vocab_size": len(tokenizer) + 7,  # a model's logits can be wider than its tokenizer
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "initializer_range": 0.25,  # far enough from uniform that a wrong position shows
        "bos_token_id": 0,
        "eos_token_id": 1,
        "pad_token_id": None,
        **settings,
    }
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(architecture, **settings)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def make_encoder(folder, lines, architecture="bert", **settings):
    """A tiny encoder with BERT's special tokens, for the quality estimator."""
    tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    specials = {
        name: f"[{name[:3].upper()}]"
        for name in ("cls_token", "pad_token", "sep_token", "unk_token")
    }
    tokenizer.train_from_iterator(
        lines, trainers.WordLevelTrainer(special_tokens=[*specials.values()])
    )
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **specials).save_pretrained(
        folder
    )
    settings = {
        "vocab_size": tokenizer.get_vocab_size(),
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "max_position_embeddings": 40,
        "initializer_range": 0.25,
        "pad_token_id": 1,
        **settings,
    }
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder
