"""Whatever a reader returns, only a plain yes writes, and no constraint is lost unsaid."""

import random
from collections import Counter
from datetime import datetime

import pytest
from random_acts import VALUES, random_turn

from rejoinder import Agent, TextAgent
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.dialogue import acts as user
from rejoinder.talk.understanding import Heard

PLAIN_YES = "yes please"
MESSAGES = [PLAIN_YES, "ok but no", "great, I'll think about it", "👎", "yes, at nine", "hmm", "sure?"]


class Anything:
    def __init__(self, draw):
        self.draw, self.usual = draw, "restaurant"

    def understand(self, text, context):
        return Heard(random_turn(self.draw, self.usual, is_read_back=False))


def in_force(conversation):
    """With those of a draft that is set aside, which come back with it."""
    parts = [*conversation.state.domains.items(), *conversation.state.suspended]
    return {(name, each.slot) for name, part in parts for each in part.query}


def accounted_for(answer, questions):
    """The slots that the user has changed in this turn, or that the reply says were not kept."""
    slots = {act.slot for act in answer.acts if isinstance(act, user.DontCare)}
    slots |= {
        each.wish.slot
        for each in questions
        if isinstance(each, said.AskToRelax) and user.Affirm in map(type, answer.acts)
    }
    for act in answer.reply.acts:
        if isinstance(act, said.Withdrawn):
            slots |= {each.slot for each in act.wishes}
        elif isinstance(act, said.Invalid):
            slots.add(act.slot)
        elif isinstance(act, said.CannotTell):
            slots |= {each.slot for each in answer.acts if act.words in getattr(each, "values", ())}
    return slots


def newly_wanted(task, answer, questions):
    """Beside a booking, values may instead pick one out, or name what a question is about."""
    others = (user.Cancel, user.Amend, user.Request, user.Verify, user.Compare, user.Total, user.Describe)
    if any(isinstance(act, others) for act in answer.acts) or any(
        getattr(each, "which", "") for each in questions
    ):
        return set()
    informs = [act for act in answer.acts if isinstance(act, user.Inform) and act.domain]
    return {(act.domain, act.slot) for act in informs if task.find(act.domain).fields[act.slot].searched}


@pytest.mark.parametrize("seed", range(2))
def test_no_write_without_a_plain_yes_and_no_constraint_lost_unsaid(town_run, seed):
    draw, calls, seen = random.Random(seed), [], Counter()
    hooks = Hooks(
        *(lambda booking, kind=kind: calls.append((kind, booking)) or True for kind in ("book", "cancel"))
    )
    reader = Anything(draw)
    speaker = TextAgent(Agent.load(town_run, now=datetime(2027, 1, 5)), reader)
    for _ in range(250):
        chat, reader.usual = speaker.chat(hooks=hooks), draw.choice(list(VALUES))
        for _ in range(14):
            last, questions, before = (
                chat.conversation.last,
                chat.conversation.questions,
                in_force(chat.conversation),
            )
            read_back = {
                (said.is_cancelling(act), act.booking.key) for act in last if isinstance(act, said.WRITES)
            }
            text = PLAIN_YES if read_back and draw.random() < 0.4 else draw.choice(MESSAGES)
            calls.clear()
            answer = chat.say(text)
            assert answer.text
            for kind, booking in calls:
                assert text == PLAIN_YES and (kind == "cancel", booking.key) in read_back
                seen[kind] += 1
            if user.Restart not in map(type, answer.acts) and said.Resumption not in map(
                type, answer.reply.acts
            ):
                gone = (before | newly_wanted(speaker.agent.task, answer, questions)) - in_force(
                    chat.conversation
                )
                assert {slot for _, slot in gone} <= accounted_for(answer, questions), (
                    answer.acts,
                    answer.text,
                )
                seen["gone"] += len(gone)
            assert speaker.restore(chat.save()).save() == chat.save()
    assert min(seen[kind] for kind in ("book", "cancel", "gone")) >= 10, seen
