import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rejoinder import RejoinderError
from rejoinder.tasks.corpora.download import blob_id, fetch

BODY = b"a table\n" * 1000
FILES = {"db/table.json": blob_id(BODY)}


@pytest.fixture
def server(monkeypatch):
    """Serves `server.body` on loopback, always under the length of the true file."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(self.server.body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.status, server.requests = BODY, 200, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_blob_ids_are_gits():
    assert blob_id(b"") == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


def test_a_file_is_fetched_once_with_a_progress_bar(server, tmp_path, capsys):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: fetch(server.url, FILES, tmp_path), range(3)))
    assert ((tmp_path / "db/table.json").read_bytes(), server.requests) == (BODY, 1)
    assert "100%" in capsys.readouterr().err


def test_a_damaged_copy_is_fetched_again(server, tmp_path):
    fetch(server.url, FILES, tmp_path)
    (tmp_path / "db/table.json").write_bytes(BODY[:9])
    fetch(server.url, FILES, tmp_path)
    assert (tmp_path / "db/table.json").read_bytes() == BODY


@pytest.mark.parametrize(
    ("body", "status"), [(BODY[:100], 200), (BODY.upper(), 200), (BODY, 404)], ids=["cut", "altered", "gone"]
)
def test_a_bad_download_is_refused_and_leaves_nothing(server, tmp_path, body, status):
    server.body, server.status = body, status
    with pytest.raises(RejoinderError, match=r"table\.json.*--data"):
        fetch(server.url, FILES, tmp_path)
    assert not list((tmp_path / "db").iterdir())
