from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from ..storage import check_replaceable
from ..text.lines import read_parallel
from .options import Cpu, Encoding, Overwrite, print_rows


def ensemble(
    checkpoints: Annotated[list[Path], Argument(help="Two or more, with the same dictionaries.")],
    fit: Annotated[Path, Option(help="The dev files, without .LANG.")],
    out: Annotated[Path, Option(help="A .json file, which other commands take as a model.")],
    cpu: Cpu = False,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Fit the weights with which several checkpoints translate together."""
    if len(checkpoints) < 2 or out.suffix != ".json":
        raise UserError("name two or more checkpoints, and an --out that ends in .json")
    check_replaceable(out, overwrite=overwrite)

    import numpy as np

    from ..decoding.checkpoint import CheckpointSearch
    from ..decoding.ensemble import Ensemble, perplexity
    from ..decoding.translator import SearchOptions, encoded_pairs
    from ..linear import likeliest_weights

    equal = [1 / len(checkpoints)] * len(checkpoints)
    search = CheckpointSearch(Ensemble(checkpoints, equal), None, SearchOptions(beam=1), cpu=cpu)
    dev = read_parallel(fit, search.text.languages, encoding)
    log_probs = search.log_probs_of_each(encoded_pairs(search.text, *dev))
    weights = likeliest_weights(log_probs)
    Ensemble(checkpoints, weights.tolist()).save(out)

    rows = [["model", "weight", "dev perplexity"]]
    for path, weight, alone in zip(checkpoints, weights, np.eye(len(weights)), strict=True):
        rows.append([str(path), f"{weight:.3f}", f"{perplexity(log_probs, alone):.3f}"])
    for name, mixture in (("equal weights", equal), (str(out), weights)):
        rows.append([name, "", f"{perplexity(log_probs, mixture):.3f}"])
    print_rows(rows)
