"""Ways through a question that the user's own words have not answered."""

from contextlib import suppress
from datetime import timedelta

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Conversation
from rejoinder.agent.planner.reply import MOST_ASKINGS
from rejoinder.agent.sources.base import SourceDownError
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import LONGEST_STRING
from rejoinder.english.values import proposal
from rejoinder.tasks.task import Field
from rejoinder.tasks.values import amount_text, parse_time

MOST_ANSWERS = 7
_SAYS_NOTHING = (user.Unmatched, user.OffTopic, user.Greet, user.Open)


def sample_answers(each: Field, conversation: Conversation) -> list[str]:
    """A few values of a slot, for buttons. None where only the user can know."""
    if each.listed:
        return each.listed[:MOST_ANSWERS]
    if each.detail:
        return _open_values(each, conversation)
    with suppress(SourceDownError):
        return conversation.sources[each.domain.name].values(each.slot, MOST_ANSWERS)
    return []


def as_typed(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """When the second answer to a question is not understood either, all of it is the value.

    The slot's own parser may still refuse it, and the reply shows what was taken.
    """
    asked = [question for question in conversation.questions if isinstance(question, said.Ask)]
    is_last_try = len(asked) == 1 and conversation.state.repeats >= MOST_ASKINGS - 1
    if not (is_last_try and text.strip() and all(_says_nothing(act, conversation) for act in acts)):
        return acts
    if text.rstrip().endswith("?"):
        return acts
    return [user.Inform(asked[0].domain, asked[0].slot, (text.strip()[:LONGEST_STRING],))]


def _says_nothing(act: UserAct, conversation: Conversation) -> bool:
    """A detail of another slot that was also the whole of the last answer is no news."""
    asked = [question.slot for question in conversation.questions if isinstance(question, said.Ask)]
    earlier = [(each.slot, each.values) for each in conversation.heard if isinstance(each, user.Inform)]
    is_repeated = isinstance(act, user.Inform) and act.slot not in asked and (act.slot, act.values) in earlier
    return is_repeated or isinstance(act, _SAYS_NOTHING)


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
