from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from ..text.lines import paths_to_write, write_pairs
from .options import Encoding, Overwrite, SourceLanguage, TargetLanguage, print_rows


def collect(
    jobs: Annotated[list[Path], Argument(help="Job files, as TSV or CSV.")],
    source_lang: SourceLanguage,
    target_lang: TargetLanguage,
    out: Annotated[Path, Option(help="The files to write, without .LANG.")],
    min_confidence: Annotated[
        int, Option(min=0, max=3, help="0 also keeps translations that have none.")
    ] = 2,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Turn translated jobs into parallel text for `priormt prepare`."""
    from ..selection.collection import is_kept, summary
    from ..selection.job import Job

    paths = paths_to_write(out, (source_lang, target_lang), overwrite=overwrite)
    items = [item for job in jobs for item in Job(job, encoding).items]
    print_rows(summary(items, min_confidence))
    pairs = [(item.phrase, item.translation) for item in items if is_kept(item, min_confidence)]
    if not pairs:
        raise UserError(
            f"no translation has a confidence of {min_confidence} or more; "
            "finish the job or lower --min-confidence"
        )
    print(f"\nWrote {write_pairs(paths, pairs):,} pairs to {paths[0]} and {paths[1]}.")
