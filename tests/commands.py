"""Running the real console commands, each in its own process.

The processes are forked from one that has already imported torch, fairseq and transformers, which
saves about five seconds a command. Nothing of priormt is loaded before the command starts.
"""

import json
import logging
import multiprocessing
import os
import re
import resource
import socket
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

ROOT = Path(__file__).parent.parent
USER_DIR = ROOT / "user_dir"
TIMEOUT = 240

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [
        "fairseq",
        "fairseq.trainer",
        "torch._dynamo",
        "transformers.models.auto.tokenization_auto",
        "transformers.models.auto.modeling_auto",
        "transformers.models.llama.modeling_llama",
    ]
)


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    def logged(self, split):
        """The end-of-epoch statistics of a run with --log-format json."""
        lines = re.findall(rf"\| INFO \| {split} \| (.*)", self.stdout)
        return [
            {
                name.removeprefix(f"{split}_"): float(value)
                for name, value in json.loads(line).items()
            }
            for line in lines
        ]

    def records(self, kind):
        """The last field of fairseq-generate's S-, D- or other lines, in the order of their ids."""
        found = re.findall(rf"^{kind}-(\d+)\t(?:.*\t)?(.*)$", self.stdout, flags=re.MULTILINE)
        return [text for _, text in sorted(found, key=lambda record: int(record[0]))]


class Command:
    def __init__(self, *arguments, stdin="", cwd=ROOT, largest_file=None):
        self._streams = tempfile.TemporaryDirectory()
        folder = Path(self._streams.name)
        (folder / "0").write_bytes(stdin.encode() if isinstance(stdin, str) else stdin)
        arguments = [str(argument) for argument in arguments]
        self.process = _processes.Process(target=_main, args=(arguments, folder, cwd, largest_file))
        self.process.start()

    def wait(self):
        self.process.join(TIMEOUT)
        self.process.kill()
        with self._streams as folder:
            stdout, stderr = ((Path(folder) / name).read_bytes().decode() for name in "12")
        return Result(self.process.exitcode, stdout, stderr)

    def succeeds(self):
        result = self.wait()
        assert result.status == 0, result.stdout[-1500:] + result.stderr[-4000:]
        return result


def run(*arguments, **options):
    return Command(*arguments, **options).succeeds()


def refusal(*arguments, **options):
    """The one line with which a command stops."""
    result = Command(*arguments, **options).wait()
    assert result.status not in (0, None), result.stdout[-1500:]
    assert "Traceback" not in result.stderr, result.stderr
    message = result.stderr.rstrip().rpartition("\n")[2]
    assert "error: " in message, result.stderr
    return message


def start_ranks(*arguments, count=2):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = (
        "--cpu --distributed-backend gloo --ddp-backend legacy_ddp --distributed-no-spawn "
        f"--distributed-world-size {count} --distributed-init-method tcp://127.0.0.1:{port}"
    ).split()
    return [Command(*arguments, *flags, "--distributed-rank", rank) for rank in range(count)]


def _main(arguments, streams, cwd, largest_file):
    for descriptor, mode in enumerate((os.O_RDONLY, os.O_WRONLY, os.O_WRONLY)):
        os.dup2(os.open(streams / str(descriptor), mode | os.O_CREAT), descriptor)
    if largest_file:  # writes beyond it fail, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    multiprocessing.set_start_method(None, force=True)
    if arguments[0] not in ("fairseq-generate", "fairseq-interactive"):
        # Importing fairseq sets logging up. The other commands would have come first.
        logging.root.handlers.clear()
        logging.root.setLevel(logging.WARNING)
    os.chdir(cwd)
    sys.argv = arguments
    sys.stdin = os.fdopen(0, encoding="utf-8")
    (command,) = entry_points(group="console_scripts", name=arguments[0])
    try:
        command.load()()
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(1)


def in_processes(count, function, *arguments):
    """Run function(rank, *arguments) in several processes at once."""
    processes = [
        _processes.Process(target=function, args=(rank, *arguments)) for rank in range(count)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join(TIMEOUT)
        process.kill()
    assert [process.exitcode for process in processes] == [0] * count
