"""Success in words. See docs/understanding.md."""

from os import PathLike
from typing import Any

from rejoinder.agent.agent import Agent
from rejoinder.talk.chat import TextAgent
from rejoinder.talk.understanding.reader import Reader
from rejoinder.training.evaluation.in_words.columns import advise
from rejoinder.training.evaluation.in_words.conversations import Held, hold_conversations
from rejoinder.training.evaluation.in_words.messages import NOW

MOST_CONVERSATIONS = 200


def evaluate_in_words(
    run: str | PathLike[str],
    *,
    control: str | None = None,
    conversations: int = MOST_CONVERSATIONS,
    probes: int = 12,
    seed: int = 0,
    failures: int = 0,
) -> dict[str, Any]:
    """The share of conversations that end rightly and of messages that are read rightly, and what to mend.

    A `control` takes the policy's place. Empty if every row has an owner, as no stranger could see one.
    """
    agent = Agent.load(run, now=NOW)
    if not (domains := agent.task.public_domains):
        return {}
    if control:
        from rejoinder.training.evaluation.live_controls import with_control

        agent = with_control(agent, control)
    reader = Reader.of_run(agent.run, agent.task, agent.sources)
    held = list(hold_conversations(TextAgent(agent, reader), domains, conversations, seed))
    return _shares(held) | {
        "columns": [advice._asdict() for advice in advise(reader, agent.sources, probes, seed)],
        "failed": [_transcript(each) for each in held if not each.success][:failures],
    }


def _shares(held: list[Held]) -> dict[str, Any]:
    exchanges = [exchange for each in held for exchange in each.exchanges]
    read = [exchange.is_read for exchange in exchanges if exchange.message.meant]
    return {
        "conversations": len(held),
        "success": sum(each.success for each in held) / len(held),
        "turns": len(exchanges) / len(held),
        "messages": len(read),
        "messages_read": sum(read) / max(len(read), 1),
    }


def _transcript(held: Held) -> list[dict[str, Any]]:
    return [
        {"typed": each.message.text, "read": each.is_read, "reply": each.reply} for each in held.exchanges
    ]
