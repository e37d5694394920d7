from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from ..storage import check_replaceable
from ..text.lines import STDIN, paths_to_write, read_lines, write_pairs
from ..text.pipeline import TextPipeline
from .options import Beam, Cpu, Encoding, Input, LengthPenalty, Model, Overwrite


class Method(str, Enum):
    BACK = "back"
    SELF = "self"
    DISTILL = "distill"


def synthesize(
    method: Annotated[
        Method,
        Argument(
            help="back: target text and a reverse model. self: source text, keeping confident "
            "translations. distill: source text, keeping all."
        ),
    ],
    model: Model,
    data: Annotated[Path, Option(help="The real data-bin; its dev and test sets are kept out.")],
    out: Annotated[Path, Option(help="The files to write, without .LANG.")],
    source: Input = STDIN,
    tag: Annotated[str, Option(help="For back: starts each made source.")] = "<BT>",
    keep: Annotated[
        float, Option(min=0.01, max=1, help="For self: the share of dev that passes the bar.")
    ] = 0.5,
    keep_rare: Annotated[
        float, Option(min=0.01, max=1, help="The same, for the bar of sentences with rare words.")
    ] = 0.7,
    beam: Beam = 5,
    lenpen: LengthPenalty = 1.0,
    cpu: Cpu = False,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Make training pairs from text in one language."""
    from ..decoding import Translator
    from ..decoding.settings import save_settings
    from ..synthetic.made_pairs import Synthesizer
    from ..text.codec import one_line

    paths = paths_to_write(out, TextPipeline.load(data).languages, overwrite=overwrite)
    if source.resolve() in map(Path.resolve, paths):
        raise UserError(f"--out would replace {source}; choose another")
    check_replaceable(record := Path(f"{out}.json"), overwrite=overwrite)

    maker = Synthesizer(data, Translator(model, beam=beam, length_penalty=lenpen, cpu=cpu))
    lines = read_lines(source, encoding)
    if method == Method.BACK:
        pairs = maker.back_translated(lines, one_line(tag))
    elif method == Method.SELF:
        pairs = maker.self_trained(lines, keep, max(keep, keep_rare))
    else:
        pairs = maker.distilled(lines)
    count = write_pairs(paths, pairs)
    made = {"method": method.value, "pairs": count, "left_out": maker.left_out}
    save_settings(record, "synthesize", made | {"thresholds": maker.thresholds})
    left_out = "".join(f"; {number:,} {reason}" for reason, number in maker.left_out.items())
    print(f"Wrote {count:,} pairs to {paths[0]} and {paths[1]}{left_out}.")
