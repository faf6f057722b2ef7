"""Answers to offer for a question about a slot."""

from contextlib import suppress
from datetime import timedelta

from rejoinder.agent.conversation import Conversation
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.english.values import proposal
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import amount_text, parse_time

MOST_ANSWERS = 7


def sample_answers(each: Field, conversation: Conversation) -> list[str]:
    """A few values of a slot, for buttons. None where only the user can know."""
    if each.listed:
        return each.listed[:MOST_ANSWERS]
    if each.detail:
        return _open_values(each, conversation)
    with suppress(SourceDownError):
        return conversation.sources[each.domain.name].values(each.slot, MOST_ANSWERS)
    return []


def _open_values(each: Field, conversation: Conversation) -> list[str]:
    (least, most), now = each.range, conversation.now()
    if each.kind == "number":
        return [amount_text("number", least + step) for step in range(6) if least + step <= most]
    if each.kind == "date" and most >= 0:
        days = [ahead for ahead in range(int(max(least, 0)), int(max(least, 0)) + 5) if ahead <= most]
        return [(now.date() + timedelta(ahead)).isoformat() for ahead in days]
    if each.kind == "time":
        usual = parse_time(proposal(each, now) or "") or 0
        return [amount_text("time", at) for at in range(usual - 120, usual + 121, 60) if least <= at <= most]
    return []
