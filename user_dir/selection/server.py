"""Serving a job to one translator's browser, on this computer alone."""

import json
import re
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..errors import UserError
from .job import CONFIDENCES, Item, Job

MAX_REQUEST_BYTES = 100_000
MAX_ITEM_SECONDS = 3600


def around_phrase(item: Item) -> tuple[str, str]:
    """The context before and after the phrase, as whole words where it can be."""
    phrase = r"\s?".join(map(re.escape, item.phrase.replace(" ", "")))
    for pattern in (rf"(?<!\S){phrase}(?!\S)", rf"(?<!\w){phrase}(?!\w)", phrase):
        if found := re.search(pattern, item.context):
            return item.context[: found.start()], item.context[found.end() :]
    return "", f"\n{item.context}".rstrip()


class AnnotationServer(ThreadingHTTPServer):
    def __init__(self, path: Path, encoding: str, port: int) -> None:
        self._job, self._encoding = Job(path, encoding), encoding
        self._saved = path.stat().st_mtime_ns
        if not self._job.items:
            raise UserError(f"{path} has no items; make a job with `priormt select`")
        self.lock = threading.Lock()
        self.token = secrets.token_urlsafe()  # only our own page can read it
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UserError(f"port {port}: {error.strerror}; choose another --port") from None

    @property
    def job(self) -> Job:
        """Read again if a spreadsheet has saved it meanwhile, so that neither's work is lost."""
        if (saved := self._job.path.stat().st_mtime_ns) != self._saved:
            self._job, self._saved = Job(self._job.path, self._encoding), saved
        return self._job

    def show(self, request: dict[str, Any]) -> dict[str, Any]:
        """The item at `index`, or else the first open one from `after` on, if there is one."""
        items = self.job.items
        index = request.get("index")
        if index is None:
            places = ((request.get("after", -1) + 1 + n) % len(items) for n in range(len(items)))
            index = next((place for place in places if not items[place].is_done), None)
        view = {"done": sum(item.is_done for item in items), "total": len(items)}
        if index is None:
            return view
        item = items[index := index % len(items)]
        before, after = around_phrase(item)
        return view | vars(item) | {"index": index, "before": before, "after": after}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        job, index, translation = self.job, request["index"], request["translation"]
        if not 0 <= index < len(job.items) or job.items[index].phrase != request["phrase"]:
            raise UserError("the job file has changed; reload this page")
        if (
            not translation.strip()
            or "\0" in translation
            or request["confidence"] not in CONFIDENCES
        ):
            raise UserError("an answer needs a translation, and a confidence of 3, 2 or 1")
        seconds = max(0.0, min(MAX_ITEM_SECONDS, float(request["seconds"])))
        job.answer(index, translation, int(request["confidence"]), seconds)
        self._saved, self._encoding = job.path.stat().st_mtime_ns, "utf-8"
        return self.show({"after": index})


class _Handler(BaseHTTPRequestHandler):
    server: AnnotationServer

    def do_GET(self) -> None:
        if not self._is_for_us():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path != "/":
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            page = files(__package__).joinpath("annotate.html").read_text(encoding="utf-8")
            self._send(HTTPStatus.OK, "text/html", page.replace("{token}", self.server.token))

    def do_POST(self) -> None:
        action = {"/show": self.server.show, "/answer": self.server.answer}.get(self.path)
        token = self.headers.get("X-Token", "").encode()
        status, reply = HTTPStatus.BAD_REQUEST, {"error": "not a request of this page"}
        if not (self._is_for_us() and secrets.compare_digest(token, self.server.token.encode())):
            status, reply = HTTPStatus.FORBIDDEN, {"error": "the server was restarted; reload"}
        elif action:
            try:
                request = self._request()
                with self.server.lock:
                    status, reply = HTTPStatus.OK, action(request)
            except (UserError, OSError) as error:
                reply = {"error": str(error)}
            except (ValueError, LookupError, TypeError, AttributeError):
                pass
        self._send(status, "application/json", json.dumps(reply))

    def _request(self) -> dict[str, Any]:
        if not 0 <= (size := int(self.headers["Content-Length"])) <= MAX_REQUEST_BYTES:
            raise UserError(f"an answer may have {MAX_REQUEST_BYTES:,} bytes at most")
        return json.loads(self.rfile.read(size))

    def _is_for_us(self) -> bool:
        """A site that points its own name at 127.0.0.1 still sends that name."""
        return bool(re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", self.headers.get("Host", "")))

    def _send(self, status: HTTPStatus, kind: str, text: str) -> None:
        own, body = f"'nonce-{self.server.token}'", text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header(
            "Content-Security-Policy",
            f"default-src 'none'; script-src {own}; style-src {own}; connect-src 'self'; "
            "frame-ancestors 'none'",
        )
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """The terminal shows only the address."""
