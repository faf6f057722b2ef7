"""Scoring a language model with tools as the agent, beside the run's own policy and the controls."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from math import comb, sqrt
from os import PathLike
from statistics import fmean
from typing import Any

import msgspec

from rejoinder.dialogue.simulation import Played
from rejoinder.errors import RejoinderError
from rejoinder.talk.llm.client import LanguageModel, ModelDownError, ModelError, RequestRefusedError
from rejoinder.talk.llm.journal import patient_model
from rejoinder.training.evaluation.policies import Scores, evaluate
from rejoinder.training.outside.environment import SAY, Episode, ToolEnvironment
from rejoinder.training.outside.evaluation import evaluate_agent, scores_of
from rejoinder.training.outside.meetings import Log

MOST_TRIALS = 100_000
"""Of all dialogues together."""
_CONTROLS = ("script", "echo")
_Z = 1.96


class ModelAgent:
    """A model's plain answer goes to the customer, so it needs no tool for that."""

    def __init__(self, model: LanguageModel, environment: ToolEnvironment) -> None:
        self._model, self._environment = model, environment
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in environment.tools
            if tool is not SAY
        ]
        self._tools = [{"type": "function", "function": function} for function in functions]
        self.errors: list[str] = []
        """Why the model could not finish a dialogue. Each counts as its failure."""

    def play(self, number: int, trial: int) -> tuple[Played, Log]:
        episode = self._environment.episode(number)
        messages: list[dict[str, Any]] = [
            {"role": "system", "content": self._environment.instructions},
            {"role": "user", "content": episode.opening},
        ]
        try:
            while not episode.done:
                messages += self._step(episode, messages, trial)
        except ModelError as error:
            # A server that refuses a first request, such as one that takes no tools, would refuse them all.
            if isinstance(error, ModelDownError) or (
                isinstance(error, RequestRefusedError) and len(messages) == 2
            ):
                raise
            self.errors.append(str(error))
        return episode.played(), episode.log

    def _step(self, episode: Episode, messages: list[dict[str, Any]], trial: int) -> list[dict[str, Any]]:
        answer = self._model.answer(messages, tools=self._tools, seed=trial, max_tokens=1000)
        if not answer.tool_calls:
            text = (answer.content or answer.refusal or "").rpartition("</think>")[2].strip()
            return [{"role": "assistant", "content": text}, {"role": "user", "content": episode.say(text)}]
        calls = [{"type": "function", **msgspec.to_builtins(call)} for call in answer.tool_calls]
        results = [
            {
                "role": "tool",
                "tool_call_id": call.id,
                "content": episode.call(call.function.name, call.function.arguments),
            }
            for call in answer.tool_calls
        ]
        return [{"role": "assistant", "content": answer.content or "", "tool_calls": calls}, *results]


def evaluate_model(
    run: str | PathLike[str],
    url: str,
    model: str | None,
    *,
    dialogues: int = 50,
    trials: int = 4,
    concurrency: int = 8,
    resume: str | PathLike[str] | None = None,
    user: str | None = None,
    seed: int = 0,
    failures: int = 0,
    samples: int = 0,
    selection: bool = False,
) -> Scores:
    """Each of so many customers meets the model `trials` times. `resume` is a file that keeps its answers.

    `pass^k` has a row for each agent, and in it, for each k, the mean and the ends of its 95% interval.
    """
    if min(dialogues, trials, concurrency) < 1 or dialogues * trials > MOST_TRIALS:
        raise RejoinderError(
            f"ask for 1 to {MOST_TRIALS:,} dialogues times trials, and a concurrency of 1 or more."
        )
    server, user = patient_model(url, model, resume), user or "agenda"
    environment = ToolEnvironment(run, split="selection" if selection else "test", user=user, seed=seed)
    agent, pool = ModelAgent(server, environment), ThreadPoolExecutor(concurrency)
    try:
        held = pool.map(lambda job: agent.play(*job), product(range(dialogues), range(trials)))
        scores = scores_of(environment.simulator, held, failures, samples)
    finally:
        pool.shutdown(cancel_futures=True)
    passed = _successes(scores)
    counts = [sum(passed[first : first + trials]) for first in range(0, len(passed) - trials + 1, trials)]
    rows = {}
    if counts:
        rows[f"{model}, in words and tools"] = pass_rates(counts, trials)
        common = {"user": user, "dialogues": len(counts), "seed": seed, "selection": selection}
        rows |= _rivals(environment, trials, common)
    return scores | {"pass^k": rows, "model_errors": dict(Counter(agent.errors))}


def pass_rates(successes: Sequence[int], trials: int) -> dict[str, dict[str, float]]:
    """pass^k is the chance that all of k trials with one customer succeed: the mean of C(c, k) / C(n, k)."""
    rates = {}
    for k in range(1, trials + 1):
        mean = fmean(comb(count, k) / comb(trials, k) for count in successes)
        rates[str(k)] = {"mean": mean, **_wilson(mean, len(successes))}
    return rates


def _wilson(mean: float, count: int) -> dict[str, float]:
    """Over customers. No values from 0 to 1 vary more than a coin does, so it errs on the wide side."""
    middle = (count * mean + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * sqrt(count * mean * (1 - mean) + _Z**2 / 4) / (count + _Z**2)
    return {"low": max(middle - reach, 0), "high": min(middle + reach, 1)}


def _rivals(environment: ToolEnvironment, trials: int, common: dict[str, Any]) -> dict[str, Any]:
    """They draw no lots, so one trial stands for all."""
    run = environment.agent.run.path
    rivals = {"the run's chat, in words": evaluate_agent(run, text=True, **common)}
    for name in _CONTROLS:
        rivals[f"{name}, on acts"] = evaluate(run, control=name, read_back=True, **common)
    return {
        name: pass_rates([trials * passed for passed in _successes(scores)], trials)
        for name, scores in rivals.items()
    }


def _successes(scores: Scores) -> list[bool]:
    return [each["strict_success"] for each in scores["each"]]
