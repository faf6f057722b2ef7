"""The commands reach for no network, and keep their libraries from doing so or from seizing a GPU."""

import os
import subprocess
import sys

NEEDED = {"onnxruntime": ("ORT_DISABLE_TELEMETRY", "1"), "jax": ("XLA_PYTHON_CLIENT_PREALLOCATE", "false")}
# The libraries' own sockets are out of an audit hook's sight, so it stops their import if a switch is unset.
WATCH = f"""
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] in {NEEDED}:
        name, value = {NEEDED}[arguments[0]]
        print("importing", arguments[0], file=sys.stderr, flush=True)
        if os.environ.get(name) != value:
            os._exit(3)
    elif event.startswith(("socket.connect", "socket.send", "socket.getaddrinfo", "socket.gethostby")):
        print(event, arguments, file=sys.stderr, flush=True)
        os._exit(4)

sys.addaudithook(watch)
"""
COMMAND = "from rejoinder.cli import main; main()"


def watched(code, *arguments, typed=""):
    switches = [name for name, _ in NEEDED.values()]
    environment = {name: value for name, value in os.environ.items() if name not in switches}
    command = [sys.executable, "-c", WATCH + code, *arguments]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done


def test_chat(town_run):
    done = watched(COMMAND, "chat", town_run, typed="thai food\n")
    assert "importing onnxruntime" in done.stderr and "thai" in done.stdout


def test_train(town_run, tmp_path):
    """The fixture has compiled its programs."""
    assert "importing jax" in watched(COMMAND, "train", "--turns", "5000", "--out", tmp_path / "run").stderr


def test_the_readers_training():
    """From Python, how JAX uses a GPU is the host's choice."""
    code = "os.environ['XLA_PYTHON_CLIENT_PREALLOCATE'] = 'false'\n"
    code += "import rejoinder.training.reader.transformer, onnxruntime"
    assert "importing onnxruntime" in watched(code).stderr
