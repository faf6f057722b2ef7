"""Given the same acts, the live agent shows its policy what the simulator does, and makes the same bookings.

Simulated users answer the simulator's replies, and the live agent has some rules that the simulator lacks.
`parting` names each way in which two dialogues can therefore cease to be the same. Up to there they must
agree in every feature and every allowed act, and most must agree to the end.
"""

from collections import Counter
from datetime import datetime
from pathlib import Path

import equinox as eqx
import numpy as np
import pytest

from rejoinder import Agent
from rejoinder.agent import replies as said
from rejoinder.agent.booking import Hooks
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.formats.writing import user_acts
from rejoinder.dialogue.ontology import NONE
from rejoinder.dialogue.rules.observation import feature_names
from rejoinder.dialogue.simulation import BATCH, Player
from rejoinder.learn import trees
from rejoinder.runs.dialogue import task_of
from rejoinder.runs.models import load_policy
from rejoinder.tasks.tables.operators import wish_text
from rejoinder.training.simulator import Simulator, play_goals

RUN = Path(__file__).parents[1] / "fixtures" / "town-run-v2"
DIALOGUES = 200


def simulate(run, users, noise, read_back):
    simulator = Simulator(task_of(run))
    goals = simulator.sample_goals(BATCH, seed=0, purpose=0)
    if not read_back:  # by the corpus's convention there is no hook, so every booking has room
        goals = goals._replace(first=np.where(simulator.world.detail, goals.want, goals.first))
    env = simulator.environment(users, goals, False, noise, read_back=read_back)
    env = eqx.tree_at(lambda env: env.errors.in_chat, env, np.bool_(read_back))
    [played] = play_goals(env, Player(load_policy(run, simulator.spec)), goals, DIALOGUES, seed=0)
    return simulator.task, played.episodes


def backend_for(task, goal):
    """As the simulator's, it has no room for the details that the goal tries first."""
    tried = [
        each for each in task.fields if each.detail and goal.first[each.number] != goal.want[each.number]
    ]
    full = {(each.domain.name, each.slot, wish_text(each, goal.first[each.number])) for each in tried}
    return Hooks(
        available=lambda booking: all((booking.domain, *d) not in full for d in booking.details.items())
    )


def simulated_questions(task, reply):
    """What a yes or a no would answer."""
    of_domains = (said.ReadBack, reply.proposed), (said.ReadBackCancel, reply.cancelling)
    of_fields = (said.Check, reply.checks), (said.AskToRelax, reply.relaxes)
    found = {(kind, each.name) for kind, asked in of_domains for each in task.domains if asked[each.number]}
    return found | {
        (kind, each.name) for kind, asked in of_fields for each in task.fields if asked[each.number]
    }


def live_questions(questions):
    found = {(type(q), q.domain) for q in questions if isinstance(q, said.ReadBack | said.ReadBackCancel)}
    of_wishes = [q for q in questions if isinstance(q, said.Check | said.AskToRelax)]
    return found | {(type(q), f"{q.domain}.{q.wish.slot}") for q in of_wishes}


def simulated_bookings(task, standing):
    found = []
    for domain in task.domains:
        last_two = (standing.earlier_row, standing.earlier_details), (standing.row, standing.details)
        for rows, codes in last_two[2 - standing.count[domain.number] :]:
            details = {f.slot: wish_text(f, codes[f.number]) for f in domain.details if codes[f.number]}
            found.append((domain.name, int(rows[domain.number]), sorted(details.items())))
    return sorted(found)


def live_bookings(bookings):
    return sorted((booking.domain, booking.row or 0, sorted(booking.details.items())) for booking in bookings)


def parting(task, last, exchange, before, reply):
    """Why this turn is not the same one for both, if it is not. `before` is the live state after `last`."""
    heard, kinds = exchange.heard, set(map(type, reply.acts))
    acts = user_acts(task, heard)
    if not acts:
        return "noise left nothing to hear"
    if (heard.confidence < 1).any() and {user.DontCare, user.Refer, user.Sort} & set(map(type, acts)):
        return "only an Inform can carry its confidence"
    if said.Withdrawn in kinds and not heard.negates:
        return "the live agent withdraws a constraint that a new one contradicts"
    if exchange.reply.acts.no_booking.any() and said.Refused not in kinds:
        return "the live agent asks the backend only once a row is chosen"
    return parting_after(task, last, heard, before) if last and not heard.closes else None


def parting_after(task, last, heard, before):
    asked = simulated_questions(task, last.reply)
    if (heard.affirms or heard.negates) and asked != live_questions(before.questions):
        return "a yes or a no answers a question that the planner did not put"
    if any(isinstance(act, said.Cancelled) for act in before.last):
        return "the live agent forgets the details of a cancelled booking"
    told = [task.find(a.domain).fields[a.slot].number for a in before.last if isinstance(a, said.Tell)]
    if (last.heard.requests & (last.reply.values == NONE))[told].any():
        return "the live agent answers a question that the policy left open"
    return None


def has_other_row(task, exchange, before, after):
    """The simulator takes ties and timetables in its own order, and keeps a row that only it has named.

    The live agent keeps one that only it has named, beside a check of that name.
    """
    checked = {(each.domain, each.wish.slot) for each in before.questions if isinstance(each, said.Check)}
    for name, part in after.domains.items():
        domain = task.find(name)
        if part.focus and (part.focus.number or 0) != exchange.reply.row[domain.number]:
            by_time = any(domain.fields[each.slot].kind == "time" for each in part.query)
            is_unnamed = name in before.domains and not before.domains[name].named
            assert part.order or by_time or is_unnamed or (name, domain.label.slot) in checked
            return True
    return False


def compare(agent, task, episodes, number, read_back, tally):
    final, names = trees.take(episodes.final, number), np.array(feature_names(task))
    conversation, last = agent.conversation(hooks=backend_for(task, final.goal) if read_back else None), None
    for step in range(final.turn):
        exchange, seen = trees.take((episodes.trace, episodes.turns.seen), (step, number))
        before = conversation.state
        reply = conversation.respond(user_acts(task, exchange.heard), read_back)
        if reason := parting(task, last, exchange, before, reply):
            return reason
        if has_other_row(task, exchange, before, conversation.state):
            return "another of the matches is in focus"
        last = exchange
        if exchange.heard.closes and (read_back or not reply.decision):  # a rule says goodbye
            continue
        assert names[reply.decision.seen.features != seen.features].tolist() == [], (number, step)
        assert reply.decision.seen.mask.tolist() == seen.mask.tolist(), (number, step)
        tally["turns"] += 1
    assert live_bookings(conversation.bookings) == simulated_bookings(task, final.ledger.standing), number
    tally["bookings"] += len(conversation.bookings)
    return "same to the end"


@pytest.mark.parametrize(
    ("users", "noise", "read_back", "least"),
    [("agenda", 0, False, 0.9), ("mixed", 0, True, 0.75), ("mixed", 0.1, True, 0.1)],
)
def test_the_same_acts_give_the_same_features_and_bookings(users, noise, read_back, least):
    agent, tally = Agent.load(RUN, now=datetime(2027, 1, 5)), Counter()
    task, episodes = simulate(agent.run, users, noise, read_back)
    endings = Counter(compare(agent, task, episodes, n, read_back, tally) for n in range(DIALOGUES))
    assert endings["same to the end"] >= least * DIALOGUES, endings
    assert tally["turns"] > DIALOGUES and tally["bookings"] > 10, tally
