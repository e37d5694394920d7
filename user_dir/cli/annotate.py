from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import UserError
from .options import Encoding


def annotate(
    job: Annotated[Path, Argument(help="From `priormt select`. Answers are written into it.")],
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Translate a job in the browser, one item at a time."""
    from filelock import FileLock, Timeout

    from ..selection.server import AnnotationServer

    path = job.resolve(strict=True)
    try:
        lock = FileLock(path.with_name(f".lock.{path.name}")).acquire(blocking=False)
    except Timeout:
        raise UserError(f"another priormt annotate has {job} open; use its page") from None
    with lock, AnnotationServer(job, encoding, port) as server, suppress(KeyboardInterrupt):
        print(f"Open http://127.0.0.1:{server.server_port}/ and stop with Ctrl+C.", flush=True)
        server.serve_forever()
