"""What lies behind a reply, as plain data for the terminal and the page."""

import msgspec
import numpy as np

from rejoinder.agent.agent import Agent
from rejoinder.agent.conversation import Conversation, Reply
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.dialogue.formats.writing import act_names

MOST_ROWS = 20
_MOST_ACTS = 10


class Matches(msgspec.Struct):
    domain: str
    count: int
    columns: list[str]
    rows: list[list[str]]
    """The first matches. The entity under discussion leads them."""


class Chance(msgspec.Struct):
    act: str
    probability: float
    chosen: bool


class Insight(msgspec.Struct):
    belief: dict[str, dict[str, str]]
    matches: Matches | None
    probabilities: list[Chance]
    """The policy's likeliest acts."""
    reward: float | None
    """The learned reward of the turn, were the dialogue to end here. None if there is none."""


def explain(agent: Agent, conversation: Conversation, reply: Reply) -> Insight:
    return Insight(conversation.belief, _matches(conversation), _chances(agent, reply), agent.reward(reply))


def _chances(agent: Agent, reply: Reply) -> list[Chance]:
    chances, decision, names = agent.probabilities(reply), agent.decision(reply), act_names(agent.task)
    if chances is None or decision is None:
        return []
    likeliest = [place for place in np.argsort(-chances)[:_MOST_ACTS] if chances[place] >= 0.005]
    return [Chance(names[place], float(chances[place]), bool(decision.action[place])) for place in likeliest]


def _matches(conversation: Conversation) -> Matches | None:
    domain = conversation.topic
    if not (domain and domain.label):
        return None
    try:
        count, rows = conversation.sources[domain.name].search(conversation.wishes(domain), limit=MOST_ROWS)
    except SourceDownError:
        return None
    shown = {row.key: row for row in (conversation.focus(domain), *rows) if row}
    columns = list(dict.fromkeys([domain.label.slot, *domain.schema.columns]))
    cells = [[row.cells[slot] for slot in columns] for row in shown.values()]
    return Matches(domain.name, count, columns, cells[:MOST_ROWS])
