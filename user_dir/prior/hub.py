"""Loading a model from the Hugging Face hub or a folder. A model's own code never runs."""

from pathlib import Path
from typing import Any

from ..errors import UserError, first_line

TEACHER, ENCODER = ("teacher", "causal LM"), ("backbone", "encoder")  # for messages


def lasting_name(name: str) -> str:
    """A name that still finds the model from another working directory."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def load_tokenizer(name: str) -> Any:
    return _load("AutoTokenizer", name)


def load_model(name: str, dtype: object) -> Any:
    model, report = _load("AutoModelForCausalLM", name, dtype=dtype, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{name} lacks weights such as {missing[0]}; choose a whole causal LM")
    return model.eval().requires_grad_(False)


def load_encoder(name: str, dtype: object) -> tuple[Any, Any]:
    tokenizer = _load("AutoTokenizer", name, ENCODER)
    tokenizer_json(tokenizer)
    return tokenizer, _load("AutoModel", name, ENCODER, dtype=dtype)


def tokenizer_json(tokenizer: Any) -> bytes:
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise UserError(f"{tokenizer.name_or_path} has no tokenizer.json; choose a model with one")
    return tokenizer.backend_tokenizer.to_str().encode()


def _load(auto_class: str, name: str, role: tuple[str, str] = TEACHER, **options: object) -> Any:
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, auto_class).from_pretrained(
            name, trust_remote_code=False, **options
        )
    except Exception as error:  # the hub, safetensors and tokenizers each have their own kinds
        if Path(name).is_dir() or not isinstance(error, OSError):
            fix = f"it must be a whole {role[1]} that transformers runs without remote code"
        else:
            fix = (
                "check its name and your connection; for a gated model, accept its licence at "
                f"https://huggingface.co/{name} and log in with `hf auth login`"
            )
        raise UserError(f"cannot load the {role[0]} {name} ({first_line(error)}); {fix}") from None
