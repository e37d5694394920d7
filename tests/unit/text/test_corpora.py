import hashlib
import tarfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pooch
import pytest

from priormt.errors import UserError
from priormt.text import corpora


@pytest.fixture
def kftt(tmp_path):
    """A miniature in the official layout."""
    for kind in ("orig", "tok"):
        (folder := tmp_path / "kftt-data-1.0" / "data" / kind).mkdir(parents=True)
        for name in (f"kyoto-{s}.{x}" for s in ("train", "dev", "test") for x in ("ja", "en")):
            (folder / name).write_text(f"{kind} {name}")
    with tarfile.open(tmp_path / "kftt.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "kftt-data-1.0", "kftt-data-1.0")
    (tmp_path / "scratch").mkdir()
    return tmp_path


@pytest.fixture
def publish(kftt, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=kftt))
    Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setattr(pooch, "os_cache", lambda _: kftt / "downloads")
    url = f"http://127.0.0.1:{server.server_port}/"
    yield lambda files: monkeypatch.setitem(
        corpora.CORPORA, "kftt", corpora.Corpus("kyoto-", url, files)
    )
    server.shutdown()


def dev_text(kftt, origin):
    return corpora.fetch("kftt", origin, kftt / "scratch")["valid"].with_suffix(".en").read_text()


@pytest.mark.parametrize("origin", ["kftt.tar.gz", ".", "kftt-data-1.0", "kftt-data-1.0/data/orig"])
def test_finds_the_raw_text_in_a_tarball_or_folder(kftt, origin):
    assert dev_text(kftt, kftt / origin) == "orig kyoto-dev.en"


def test_downloads_with_a_checksum(kftt, publish):
    publish({"kftt.tar.gz": hashlib.sha256((kftt / "kftt.tar.gz").read_bytes()).hexdigest()})
    assert dev_text(kftt, None) == "orig kyoto-dev.en"


@pytest.mark.parametrize(("file", "cause"), [("kftt.tar.gz", "checksum"), ("gone", "HTTPError")])
def test_a_failed_download_points_to_from(kftt, publish, file, cause):
    publish({file: "0" * 64})
    with pytest.raises(UserError, match=f"{cause}.*--from PATH"):
        dev_text(kftt, None)


def test_a_cut_tarball_and_a_wrong_folder_are_refused(kftt):
    (kftt / "cut.tar.gz").write_bytes((kftt / "kftt.tar.gz").read_bytes()[:200])
    with pytest.raises(UserError, match="not a whole tar"):
        dev_text(kftt, kftt / "cut.tar.gz")
    with pytest.raises(UserError, match="holds no kyoto-train.ja"):
        dev_text(kftt, kftt / "scratch")
