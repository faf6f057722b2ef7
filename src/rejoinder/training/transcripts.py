"""Simulated dialogues in a form that a person can read."""

from typing import Any

import msgspec
import numpy as np

from rejoinder.dialogue.formats.writing import format_acts, write_system, write_user
from rejoinder.dialogue.simulation import Played
from rejoinder.learn import trees
from rejoinder.learn.environment import Ending
from rejoinder.tasks.goals import ADDS, AMENDS, CANCELS, decode_goal
from rejoinder.tasks.task import Task

Transcript = dict[str, Any]
CAUSES = {
    "hung_up": "The user left: they were told that nothing was to be had, or lost patience.",
    "timed_out": "The dialogue reached the limit of turns.",
    "unanswered": "A question of the goal was never answered.",
    "not_booked": "A booking that the user wanted does not stand.",
    "no_entity": "Nothing was said of any entity in a domain of the goal.",
    "wrong_entity": "The entity that was booked, or last spoken of, breaks a wish.",
    "wrong_values": "A value that was told is not true of that entity.",
    "wrong_details": "A booking stands with other details than the user wanted.",
    "unwanted_booking": "A booking stands that the user did not ask for, or asked to cancel.",
}
_BAD_ENDINGS = {Ending.ABANDONED: "hung_up", Ending.TIMED_OUT: "timed_out"}
_SEQUELS = {AMENDS: "amend the booking", ADDS: "book again", CANCELS: "cancel the booking"}


def causes(task: Task, played: Played, number: int) -> list[tuple[str, str]]:
    """Why a dialogue is no strict success, as pairs of cause and domain; the first is the main one."""
    final = played.episodes.final
    found = [
        (cause, task.domains[domain].name)
        for cause, by_domain in played.scores.faults._asdict().items()
        for domain in np.flatnonzero(by_domain[number])
    ]
    if ending := _BAD_ENDINGS.get(Ending(final.ending[number])):
        return [(ending, task.domains[final.tracker.topic[number]].name), *found]
    return found


def transcribe(task: Task, played: Played, number: int, rewards: np.ndarray | None = None) -> Transcript:
    """One dialogue of a batch of NumPy arrays, as plain data. `rewards` has one for each turn."""
    final, turns = played.episodes.final, []
    for step in range(final.turn[number]):
        exchange = trees.take(played.episodes.trace, (step, number))
        turn: dict[str, Any] = {"user": write_user(task, exchange.said)}
        if (heard := write_user(task, exchange.heard)) != turn["user"]:
            turn["heard"] = heard
        turn["system"] = write_system(task, exchange.reply, exchange.matches)
        turns.append(turn if rewards is None else turn | {"reward": float(rewards[step])})
    goal = final.goal.select(number)
    wishes = msgspec.to_builtins(decode_goal(task, goal))
    for domain in np.flatnonzero(goal.sequel):
        wishes[task.domains[domain].name]["then"] = [_SEQUELS[goal.sequel[domain]]]
    return {
        "goal": wishes,
        "style": [name for name, present in played.traits.items() if present[number]],
        "turns": turns,
        "causes": causes(task, played, number),
    }


def format_transcript(transcript: Transcript) -> str:
    lines = []
    for domain, wish in transcript["goal"].items():
        parts = [
            f"{part} {_listed(wish[part])}"
            for part in ("search", "book", "request", "first", "then")
            if part in wish
        ]
        lines.append(f"goal    {domain}: {'; '.join(parts)}")
    if transcript["style"]:
        lines.append(f"style   {', '.join(transcript['style'])}")
    for turn in transcript["turns"]:
        for side in filter(turn.__contains__, ("user", "heard", "typed", "system", "answered")):
            lines.append(
                f"{side:<7} {turn[side] if isinstance(turn[side], str) else format_acts(turn[side])}"
            )
        lines[-1] += f"   [reward {turn['reward']:.2f}]" if "reward" in turn else ""
    verdict = ", ".join(f"{cause} ({domain})" for cause, domain in transcript["causes"])
    return "\n".join([*lines, f"result  {verdict or 'strict success'}"])


def _listed(part: dict[str, str] | list[str]) -> str:
    return ", ".join(part if isinstance(part, list) else (f"{slot}={value}" for slot, value in part.items()))
