"""The load benchmark of `rejoinder serve`: many conversations at once, from a second process on loopback."""

import asyncio
import os
import re
import subprocess
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from itertools import count
from os import PathLike
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import orjson
import psutil

from rejoinder.errors import RejoinderError
from rejoinder.experiments.benchmark.processes import REJOINDER
from rejoinder.store.database import in_memory
from rejoinder.talk.chat import TextAgent
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.task import Task
from rejoinder.training.outside.wordings import Wordings

_TURNS_A_SCRIPT = 10
_ROUNDS = 5
_PATIENCE = 1200
"""Seconds that the whole measurement may take."""


class Step(NamedTuple):
    message: bytes
    expected: Any
    """What the same turn gives in this process."""


def benchmark_serving(
    run: str | PathLike[str],
    *,
    conversations: int = 200,
    turns: int = 20_000,
    crowd: int = 100_000,
    store: str | None = None,
    workers: int = 1,
) -> dict[str, Any]:
    """Throughput and latency of stored turns of acts and of text, and of the empty /health, on one server.

    Every client has a script of its own, and a reply counts as crossed unless it is the one that the script
    gets in this process. A client ends its conversation after each script, and opens another. Then a `crowd`
    of conversations take a turn each and stay open, while the server's memory is watched.
    """
    speaker = TextAgent.load(run)
    speaker.agent = speaker.agent.with_store(in_memory())  # as the server's, it then reads bookings back
    scripts = [_script(speaker.agent.task, Random(number)) for number in range(conversations)]
    steps = {"acts": [_act_steps(speaker, script) for script in scripts]}
    wordings = Wordings(speaker.agent.task)
    steps["text"] = [
        _text_steps(speaker, wordings, script, Random(number)) for number, script in enumerate(scripts)
    ]
    with (
        TemporaryDirectory() as folder,
        running_server(run, store or f"{folder}/store.sqlite", f"--workers={workers}") as (port, process),
    ):
        measuring = _measure(port, process, speaker, scripts, steps, turns, crowd)
        return asyncio.run(asyncio.wait_for(measuring, _PATIENCE))


def benchmark_text_turn(run: str | PathLike[str], conversations: int = 30) -> dict[str, float]:
    """A whole `Chat.say` in this process. The first builds the reader's index, and is timed apart."""
    speaker, seconds = TextAgent.load(run), []
    wordings = Wordings(speaker.agent.task)
    for rng in map(Random, range(conversations)):
        chat = speaker.chat()
        for acts in _script(speaker.agent.task, rng):
            text, start = wordings.say(acts, rng, chat.conversation.topic), perf_counter()
            chat.say(text)
            seconds.append(perf_counter() - start)
    first, *later = np.array(seconds) * 1e3
    return {"first_ms": float(first), "p50_ms": float(np.median(later)), "mean_ms": float(np.mean(later))}


class _Client:
    """One kept-alive connection. A library's client would cost more than the server that it measures."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self.seconds: list[float] = []
        self.counts, self._keys = Counter[str](), count()

    async def call(self, method: str, path: str, body: bytes = b"") -> tuple[Any, float]:
        start = perf_counter()
        headers = f"host: 127.0.0.1\r\ncontent-length: {len(body)}\r\nidempotency-key: {next(self._keys)}"
        self.writer.write(f"{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body)
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head)
        content = await self.reader.readexactly(int(length[1])) if length else b"{}"
        seconds = perf_counter() - start
        self.counts["errors"] += head[9:10] != b"2"
        return orjson.loads(content), seconds

    async def idle(self, times: int) -> None:
        for _ in range(times):
            self.seconds.append((await self.call("GET", "/health"))[1])

    async def converse(self, steps: list[Step], key: str, times: int, ends: bool = True) -> None:
        for done in range(0, times, len(steps)):
            path = f"/api/conversations/{(await self.call('POST', '/api/conversations'))[0].get('id')}"
            for step in steps[: times - done]:
                reply, seconds = await self.call("POST", f"{path}/turns", step.message)
                self.seconds.append(seconds)
                self.counts["crossed"] += reply.get(key) != step.expected
            if ends:
                await self.call("DELETE", path)


async def _measure(
    port: int,
    process: psutil.Process,
    speaker: TextAgent,
    scripts: list[list[list[Act]]],
    steps: dict[str, list[list[Step]]],
    turns: int,
    crowd: int,
) -> dict[str, Any]:
    await _until_loaded(process)
    clients = [_Client(*await asyncio.open_connection("127.0.0.1", port)) for _ in scripts]

    async def phase(
        work: Callable[[int, _Client], Awaitable[None]], among: list[_Client]
    ) -> tuple[list[float], float]:
        start = perf_counter()
        await asyncio.gather(*map(work, count(), among))
        elapsed, seconds = perf_counter() - start, [each for client in among for each in client.seconds]
        for client in among:
            client.seconds = []
        return seconds, elapsed

    each = -(-turns // (len(clients) * _ROUNDS))
    loads: dict[str, Callable[[int, _Client], Awaitable[None]]] = {
        "empty": lambda _, client: client.idle(each),
        "acts": lambda number, client: client.converse(steps["acts"][number], "acts", each),
        "text": lambda number, client: client.converse(steps["text"][number], "text", -(-each // 5)),
    }
    rounds: dict[str, list[tuple[list[float], float]]] = {name: [] for name in loads}
    busy = dict.fromkeys(loads, 0.0)
    for _ in range(_ROUNDS):
        for name, work in loads.items():
            before = _processor_seconds(process)
            rounds[name].append(await phase(work, clients))
            busy[name] += _processor_seconds(process) - before
    result: dict[str, Any] = {"conversations": len(clients)}
    for name, parts in rounds.items():
        seconds = [each for part, _ in parts for each in part]
        result[name] = {
            "requests": len(seconds),
            "per_second": len(seconds) / sum(elapsed for _, elapsed in parts),
            "server_cpu_us": busy[name] / len(seconds) * 1e6,
            "p50_ms": float(np.median(seconds)) * 1e3,
            "p99_ms": float(np.quantile(seconds, 0.99)) * 1e3,
        }
    for name in steps:
        result[name]["per_10000_empty"] = 1e4 * result[name]["per_second"] / result["empty"]["per_second"]

    # One caller alone, taking the three in turn so that they share the machine's moods.
    alone: dict[str, list[float]] = {"empty": [], "acts": [], "respond": []}
    for number in range(min(turns // _TURNS_A_SCRIPT, 300)):
        script = steps["acts"][number % len(scripts)]
        alone["empty"] += (await phase(lambda _, client: client.idle(_TURNS_A_SCRIPT), clients[:1]))[0]
        alone["acts"] += (await phase(lambda _, c, s=script: c.converse(s, "acts", len(s)), clients[:1]))[0]  # type: ignore[misc]
        speaker.agent.reset()
        for acts in scripts[number % len(scripts)]:
            start = perf_counter()
            speaker.agent.respond(acts)
            alone["respond"].append(perf_counter() - start)
    result["alone"] = {f"{name}_us": float(np.median(seconds)) * 1e6 for name, seconds in alone.items()}

    share = -(-crowd // (len(clients) * _ROUNDS))
    memory = {0: _resident_bytes(process)}
    for done in range(1, _ROUNDS + 1):
        await phase(
            lambda number, client: client.converse(steps["acts"][number][:1], "acts", share, False), clients
        )
        memory[done * share * len(clients)] = _resident_bytes(process)
    result["memory_mib"] = {str(opened): round(size / 2**20, 1) for opened, size in memory.items()}
    for client in clients:
        client.writer.close()
    return result | {key: sum(client.counts[key] for client in clients) for key in ("errors", "crossed")}


async def _until_loaded(server: psutil.Process) -> None:
    """Workers load the run after the port has opened."""
    before = 0.0
    while (used := _processor_seconds(server)) > before + 0.05:
        before = used
        await asyncio.sleep(1)


def _processor_seconds(server: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children()))


def _resident_bytes(server: psutil.Process) -> int:
    return sum(each.memory_info().rss for each in (server, *server.children()))


def _script(task: Task, rng: Random) -> list[list[Act]]:
    """A search for one row, a booking and questions, over again in further domains."""
    turns: list[list[Act]] = []
    while len(turns) < _TURNS_A_SCRIPT:
        domain = rng.choice([domain for domain in task.domains if domain.has_table])
        row = rng.randrange(domain.table.rows)
        fields = rng.sample(domain.searched, min(2, len(domain.searched)))
        turns += [[("Inform", domain.name, each.wire, each.texts[row])] for each in fields]
        details = {each: list(map(each.vocabulary.text, each.choices)) for each in domain.details}
        turns.append(
            [("Inform", domain.name, f.wire, rng.choice(values)) for f, values in details.items() if values]
        )
        turns.append(
            [("Request", domain.name, domain.fields[slot].wire, "?") for slot in domain.schema.request[:2]]
        )
        turns = list(filter(None, turns))
    return turns[:_TURNS_A_SCRIPT]


def _act_steps(speaker: TextAgent, script: list[list[Act]]) -> list[Step]:
    conversation = speaker.agent.conversation()
    return [Step(orjson.dumps({"acts": acts}), conversation.respond(acts)[:]) for acts in script]


def _text_steps(speaker: TextAgent, wordings: Wordings, script: list[list[Act]], rng: Random) -> list[Step]:
    chat = speaker.chat()
    texts = (wordings.say(acts, rng, chat.conversation.topic) for acts in script)
    return [Step(orjson.dumps({"text": text}), chat.say(text).text) for text in texts]


@contextmanager
def running_server(
    run: str | PathLike[str], store: str, *options: str
) -> Iterator[tuple[int, psutil.Process]]:
    command = [*REJOINDER, "serve", os.fspath(run), "--port", "0", "--conversations", str(10**9), *options]
    environment = {name: value for name, value in os.environ.items() if name != "REJOINDER_TOKEN"}
    environment["REJOINDER_STORE"] = store
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            said = ""
            for line in process.stderr or ():
                if found := re.search(r"http://127\.0\.0\.1:(\d+)", said := said + line):
                    break
            else:
                raise RejoinderError(f"the server did not start: {said.strip()}")
            yield int(found[1]), psutil.Process(process.pid)
        finally:
            process.terminate()
