"""Buttons that answer the agent's last reply."""

import msgspec

from rejoinder.agent import replies as said
from rejoinder.agent.conversation import Conversation
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.grammar import capitalised
from rejoinder.talk.phrasing.values import ValueWords

_MOST_VALUES = 7


class QuickReply(msgspec.Struct):
    label: str
    acts: list[UserAct]
    """What it means, for `Chat.say(label, acts)`."""


def quick_replies(words: ValueWords, conversation: Conversation) -> list[QuickReply]:
    lists = [act for act in conversation.last if isinstance(act, said.Listing)]
    labels, first = [], 1
    for act in [*conversation.questions[-1:], *lists[-1:]]:
        domain = words.task.find(act.domain)
        match act:
            case said.Listing() if domain:
                labels, first = [words.entity(domain, row.entity) for row in act.rows], act.first
            case said.Standing():
                labels = list(map(words.booking, act.bookings))
            case said.Refused() if domain:
                labels = [words.cells(domain, details, exact=True) for details in act.alternatives]
            case said.Ask() if domain and not lists:
                each = domain.fields[act.slot]
                few = each.listed or (each.column.commonest if each.kind != "time" else [])
                return [
                    QuickReply(capitalised(words.shown(each, v)), [user.Inform(act.domain, act.slot, (v,))])
                    for v in few * (len(few) <= _MOST_VALUES)
                ]
            case (
                said.ReadBack() | said.ReadBackCancel() | said.DeskFailed() | said.Check() | said.AskToRelax()
            ):
                return yes_and_no(words)
            case said.OfferBooking() | said.Offer() if not lists:
                return yes_and_no(words)
        if labels:
            name = act.domain
            return [QuickReply(capitalised(t), [user.Select(name, n)]) for n, t in enumerate(labels, first)]
    return []


def yes_and_no(words: ValueWords) -> list[QuickReply]:
    buttons = ("yes", user.Affirm()), ("no", user.Negate())
    return [QuickReply(words.fill(kind).rstrip("."), [act]) for kind, act in buttons]
