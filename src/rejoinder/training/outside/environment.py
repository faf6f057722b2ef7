"""A run's task as seeded episodes for a language model, in words and tools. See docs/llm-agents.md."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from os import PathLike
from typing import Any

import msgspec

from rejoinder.agent import replies as said
from rejoinder.agent.adapter.strings import write_reply
from rejoinder.agent.agent import Agent
from rejoinder.agent.booking import Hooks
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.simulation import Played
from rejoinder.english import prompts
from rejoinder.errors import RejoinderError, unknown
from rejoinder.runs.dialogue import evaluation_goals, task_of
from rejoinder.talk.phrasing.phraser import Phraser
from rejoinder.talk.tools.definitions import Parameter, Tool, ToolError, tools_of
from rejoinder.talk.tools.toolbox import Proposal, Result, Toolbox
from rejoinder.tasks.corpus import Act, Dialogue, Split, Turn
from rejoinder.tasks.goals import Goal
from rejoinder.training.evaluation.reward import Scorer
from rejoinder.training.outside.agents import Said
from rejoinder.training.outside.evaluation import without_fallbacks
from rejoinder.training.outside.meetings import Meeting, Meetings
from rejoinder.training.outside.replies import acts_in
from rejoinder.training.outside.wordings import Wordings
from rejoinder.training.simulator import Simulator

NOW = datetime(2032, 2, 29, 9)
"""The day before the first date that simulated users ask for."""
MOST_CALLS = 20
"""In a row, with no word to the customer. Then the episode ends."""
SAY = Tool("say", "say", None, prompts.SAY, [Parameter("text", str, prompts.MESSAGE, required=True)])
_SPLITS = ("train", "selection", "test")
_TRAINING_GOALS, _PURPOSE = 20_000, 24
_CLAIMS = ("Book", "Cancelled", "Replaces")
_LONGEST_MESSAGE = 4000


class ToolEnvironment:
    """Holds the task and its users once, for any number of episodes, in any number of threads."""

    def __init__(
        self,
        run: str | PathLike[str],
        *,
        split: Split = "train",
        user: str = "agenda",
        seed: int = 0,
        now: datetime = NOW,
    ) -> None:
        """The splits have different goals, and `test` has wordings of its own."""
        if split not in _SPLITS:
            raise RejoinderError(unknown("split", split, _SPLITS))
        self.agent = Agent.load(run, now=now)
        task = task_of(self.agent.run)
        if private := [domain.name for domain in task.domains if domain.schema.owner]:
            raise RejoinderError(
                f"{private[0]} has an `owner`, and simulated users own no rows. Take it out."
            )
        self.simulator, self.phraser, self._seed = Simulator(task), Phraser(self.agent.task), seed
        goals = without_fallbacks(task, self._goals(split))
        wordings = Wordings(task, "held_out" if split == "test" else "practice")
        meetings = Meetings(self.simulator, goals, wordings, seed)
        self.meeting = meetings.with_simulated(user, noise=0, training=split == "train")
        self._task_tools = tools_of(self.agent.task)
        self.tools = [*self._task_tools.values(), SAY]
        self.instructions = prompts.ASSISTANT.format(task=task.name, today=now.strftime("%A %Y-%m-%d"))

    def episode(self, number: int) -> "Episode":
        """The same number and the same calls always give the same episode. No hook or store is reached."""
        if not 0 <= number < 10**9:
            raise RejoinderError(f"episode {number}: its number is from 0 to 999,999,999.")
        conversation = self.agent.conversation(f"{self._seed} {number}", hooks=Hooks())
        return Episode(self.meeting(number), Toolbox(self._task_tools, self.phraser, conversation))

    def turn_rewards(self, episodes: Sequence["Episode"]) -> list[list[float]]:
        """For each episode, the run's learned score of each turn that the customer got."""
        dialogues = [episode.dialogue for episode in episodes]
        if not any(dialogue.turns for dialogue in dialogues):
            return [[] for _ in dialogues]
        judged = self._scorer.judge(dialogues)
        return [judged.score[judged.dialogue == number].tolist() for number in range(len(dialogues))]

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.agent.run.path)

    def _goals(self, split: Split) -> Goal:
        if split == "train":
            return self.simulator.sample_goals(_TRAINING_GOALS, self._seed, _PURPOSE)
        if split == "selection":
            return self.simulator.selection_goals
        return evaluation_goals(self.agent.run, self.simulator.logged)


class Episode:
    """The customer hears the model's words, and from the tools, each read-back and each confirmation."""

    def __init__(self, meeting: Meeting, toolbox: Toolbox) -> None:
        self.meeting, self._toolbox, self._task = meeting, toolbox, meeting.referee.task
        self._confirmations: list[Act] = []
        """Of writes. The customer gets them with the next turn."""
        self._calls = 0
        self.opening = meeting.message.text or ""

    @property
    def done(self) -> bool:
        return self.meeting.ending is not None or self._calls >= MOST_CALLS

    def call(self, name: str, arguments: Mapping[str, Any] | str) -> str:
        """What a tool returns, as JSON; for `say`, the customer's words. A bad call returns its error."""
        if self.done:
            return prompts.LEFT
        self._calls += 1
        try:
            arguments = _decoded(arguments) if isinstance(arguments, str) else arguments
            if name == SAY.name:
                return self.say(**SAY.checked(arguments))
            outcome = self._toolbox.call(name, arguments)
            result = self._put_to_customer(outcome) if isinstance(outcome, Proposal) else outcome
        except RejoinderError as error:
            result = {"error": str(error)}
        return msgspec.json.encode(result).decode()

    def say(self, text: str) -> str:
        """The customer's answer."""
        if self.done:
            return prompts.LEFT
        text = text[:_LONGEST_MESSAGE]
        return self._tell(text, _without_claims(acts_in(self._task, text, self.meeting.referee.topic)))

    def reward(self) -> float:
        """1 for a strict success, and otherwise 0. Only the ledger says what is booked."""
        self.meeting.referee.enter_ledger(self._toolbox.conversation.bookings)
        return float(self.meeting.score().strict_success)

    def played(self) -> Played:
        self.meeting.referee.enter_ledger(self._toolbox.conversation.bookings)
        return self.meeting.played()

    @property
    def log(self) -> list[dict[str, Any]]:
        """Each turn's words, and the acts that the referee took them for."""
        return self.meeting.log

    @property
    def dialogue(self) -> Dialogue:
        turns = []
        for entry in self.log:
            turns += [
                Turn("user", entry["user"], entry["typed"]),
                Turn("system", entry["system"], entry["answered"]),
            ]
        return Dialogue(turns)

    def _put_to_customer(self, proposal: Proposal) -> Result:
        answer = self._tell(proposal.question, self._written(proposal.said, said.WRITES))
        if self.done or user.Affirm() not in self.meeting.message.meant:
            return {"status": "declined", "customer": answer}
        try:
            result = self._toolbox.confirm(proposal)
        except ToolError as error:
            return {"error": str(error), "customer": answer}
        news = (said.Booked, said.Cancelled, said.Tell)
        self._confirmations = self._written(self._toolbox.conversation.last, news)
        return result | {"customer": answer}

    def _tell(self, text: str, acts: list[Act]) -> str:
        meeting = self.meeting
        meeting.answer(Said([*self._confirmations, *acts], text))
        self._confirmations, self._calls = [], 0
        if meeting.ending is not None:
            return prompts.LEFT
        answer = meeting.message.text or ""
        if not meeting.is_closing:
            return answer
        meeting.answer(Said([], ""))
        return f"{answer} {prompts.LEFT}"

    def _written(self, acts: Sequence[said.SystemAct], kinds: tuple[type, ...]) -> list[Act]:
        own = [act for act in acts if isinstance(act, kinds)]
        return [
            (intent, domain, slot, value)
            for intent, domain, slot, value in write_reply(self._task, own, True)
        ]


def _decoded(arguments: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(arguments or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        raise ToolError("The arguments are no JSON object.") from None


def _without_claims(acts: list[Act]) -> list[Act]:
    """To say that something is booked or cancelled does not make it so. The values still count as told."""
    return [
        ("Inform" if intent in _CLAIMS else intent, domain, slot, value)
        for intent, domain, slot, value in acts
        if intent not in _CLAIMS or slot != "none"
    ]
