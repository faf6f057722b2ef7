"""`chat`, `agent` and `serve` hold a dialogue, and explain it, without importing JAX."""

import re
import subprocess
import sys

import httpx
import pytest

COMMAND = [sys.executable, "-X", "importtime", "-m", "rejoinder"]


def assert_no_jax(log):
    imported = set(re.findall(r"^import time:.*\| +(\w+)", log, re.MULTILINE))
    assert "numpy" in imported
    assert not imported & {"jax", "jaxlib", "equinox", "optax"}


@pytest.mark.parametrize(
    ("arguments", "line", "answer"),
    [
        (["chat", "--show"], "thai food", "reward"),
        (["agent"], '{"user": [["inform", "restaurant", "food", "thai"]]}', '"system"'),
    ],
)
def test_at_the_terminal(town_run, arguments, line, answer):
    done = subprocess.run([*COMMAND, *arguments, town_run], input=line + "\n", capture_output=True, text=True)
    assert answer in done.stdout
    assert_no_jax(done.stderr)


def test_in_the_server(town_run, tmp_path):
    options = ["--port", "0", "--log", "--store", tmp_path / "store.sqlite"]
    with subprocess.Popen(
        [*COMMAND, "serve", town_run, *options], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            log = ""
            while not (address := re.search(r"Serving at (\S+)", line := next(server.stderr))):
                log += line
            with httpx.Client(base_url=address[1], timeout=60, trust_env=False) as client:
                opened = client.post("/api/conversations", json={}).json()
                turn = {"text": "thai food", "explain": True}
                insight = client.post(f"/api/conversations/{opened['id']}/turns", json=turn).json()["insight"]
        finally:
            server.terminate()
        log += server.stderr.read()
    assert insight["probabilities"] and insight["reward"] < 0
    assert_no_jax(log)
