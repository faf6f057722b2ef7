"""What follows from the tracker's state: the acts that are open to the agent, and what its policy sees."""

from typing import NamedTuple

import numpy as np

from rejoinder.arrays.shapes import Array, Bool
from rejoinder.dialogue.ontology import NONE, DomainMask, FieldMask, Ontology, pick
from rejoinder.dialogue.rules import chat
from rejoinder.dialogue.rules.roles import Features, dialogue_roles
from rejoinder.dialogue.tracking.tracker import Tracker, blank_tracker
from rejoinder.dialogue.turns import (
    COURTESIES,
    DOMAIN_ACTS,
    DOUBTS,
    Action,
    act_domains,
    no_action,
    pack,
    unpack,
)
from rejoinder.learn.observation import Layout, Observation
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import UNSET

_CALLED_FOR = ("book", "no_offer", "no_booking", "read_back", "recommend")
_COUNT_BANDS = np.array([0, 1, 4, 16])
_WISH_BANDS, _LINGERING_BANDS, _CROWD = np.array([0, 1, 3]), np.array([2, 5, 8]), 64
_BURDEN_BANDS = np.array([6, 10, 14, 19])
_OF_EACH_WISH = ("is doubtful", "is unsure", "was checked", "was asked for", "would halve the matches")
_OF_THE_USER = ("words not understood", "topic has a gap", "user corrects", "user is talkative")
_FAREWELLS, _GREETING = np.isin(COURTESIES, ["welcome", "bye"]), np.isin(COURTESIES, "greet")


class Situation(NamedTuple):
    tellable: FieldMask
    unconfirmed: FieldMask
    """New values from the user's last turn."""
    stale: FieldMask
    """Told earlier, and no longer so."""
    vague: DomainMask
    """A required slot is open, so it is too soon to describe an entity or to speak of booking."""
    has_details: DomainMask
    """No booking detail is missing."""
    booking_stands: DomainMask
    """There is a booking, and it is for the entity and the details now believed."""
    can_book: DomainMask
    live: DomainMask
    """Under discussion, or with business outstanding."""
    on_topic: DomainMask
    doubtful: Bool[Array, "doubts fields"]
    """The wishes whose confidence is under each of `DOUBTS`."""
    relaxable: FieldMask
    unchecked: FieldMask
    """The wishes that are not certain, and have yet to be checked."""
    checkable: FieldMask


def assess(world: Ontology, tracker: Tracker) -> Situation:
    xp = world.xp
    has_match, known = tracker.count > 0, tracker.belief > UNSET
    has_details = ~world.any_in_domain(world.missing_details(tracker.belief))
    vague = world.any_in_domain(world.required & (tracker.belief == UNSET)) & ~insists(tracker)
    # Where there is no table, to answer is to book.
    has_facts = has_match & xp.where(world.has_table, ~vague, has_details & ~tracker.full)
    tellable = world.spread(has_facts) & ~world.detail | (known & (world.detail | world.spread(has_match)))
    differs = tellable & (tracker.told != tracker.current)
    altered = world.any_in_domain(world.detail & (tracker.belief != tracker.booked_with))
    stands = (tracker.booked != NONE) & (tracker.booked == tracker.focus) & ~altered
    # A desk's answers were for the details of that time.
    stale = (tracker.told != NONE) & (
        differs | (~world.detail & world.spread(altered & has_facts & ~world.has_table))
    )
    asked_for = tracker.wants_booking | world.any_in_domain(world.detail & known)
    ready = world.bookable & has_details & has_facts & asked_for & ~tracker.declined & ~tracker.full
    can_book = ready & (~stands | tracker.wants_booking)
    on_topic = xp.arange(world.domains) == tracker.topic
    outstanding = can_book | (has_match & (tracker.wants_offer | world.any_in_domain(tracker.pending)))
    live = on_topic | tracker.mentioned | outstanding
    unconfirmed = tellable & known & tracker.changed
    doubtful = world.searched & known & (tracker.confidence < DOUBTS[:, None])
    relaxable = tracker.blocking & ~tracker.firm & ~world.required & world.spread(on_topic)
    return Situation(
        tellable,
        unconfirmed,
        stale,
        vague,
        has_details,
        stands,
        can_book,
        live,
        on_topic,
        doubtful,
        relaxable,
        unchecked=world.searched & known & (tracker.confidence < 1) & ~tracker.was_checked,
        checkable=chat.checkable(tracker),
    )


def insists(tracker: Tracker) -> Array:
    """The user repeats themselves, so required slots are waived. On a poor line, an answer may be lost."""
    return tracker.idle > np.int32(2) * (tracker.poor_line | tracker.unclear)


def truthful_acts(world: Ontology, tracker: Tracker, now: Situation) -> Action:
    """The acts that would be true and in place. Nothing else can be said, whatever the policy."""
    xp = world.xp
    found = now.live & (tracker.count > 0)
    may_book = found & ~tracker.declined & ~now.vague
    could_matter = world.searched & (tracker.splits | world.required)
    may_ask = xp.where(world.detail, world.spread(may_book), could_matter & world.spread(found))
    # A list is for a user who has yet to settle on an entity.
    asked_about = world.any_in_domain(
        tracker.pending | ((tracker.told != NONE) & ~world.searched & ~world.label)
    )
    undecided = ~(asked_about | tracker.wants_offer | tracker.wants_booking | now.can_book | now.vague)
    return Action(
        inform=now.tellable & world.spread(now.live),
        request=may_ask & (tracker.belief == UNSET) & chat.askable(world, tracker),
        count=found & world.has_table,
        recommend=found & world.any_in_domain(world.label & now.tellable),
        read_back=world.any_in_domain(now.unconfirmed),
        no_offer=now.live & (tracker.count == 0),
        offer_booking=may_book
        & world.bookable
        & (tracker.booked == NONE)
        & ~now.has_details
        & ~tracker.wants_booking,
        book=now.can_book,
        no_booking=found & tracker.full,
        courtesy=xp.where(tracker.closing, ~_GREETING, ~_FAREWELLS & ~(_GREETING & tracker.last_acts.any())),
        show=(now.on_topic & (tracker.count > 1) & undecided & ~tracker.closing).any(keepdims=True),
        check=(now.doubtful & now.checkable).any(1) & ~tracker.closing,
        relax=(world.at_place & now.relaxable).any(1),
        check_new=(now.unchecked & now.checkable).any(keepdims=True) & ~tracker.closing,
    )


def _see(world: Ontology, tracker: Tracker) -> tuple[Features, Array]:
    xp = world.xp
    now = assess(world, tracker)
    true = truthful_acts(world, tracker, now)
    # After a user's turn that added nothing, the agent must try something new. It may still give
    # what the user is waiting for, and can always ask how else to help.
    owed = Action(*map(xp.zeros_like, true))._replace(
        inform=tracker.pending,
        recommend=tracker.wants_offer,
        no_offer=true.no_offer,
        book=true.book,
        no_booking=true.no_booking,
        courtesy=xp.asarray(np.isin(COURTESIES, ["reqmore", "bye"])),
        show=tracker.wants_list.any(keepdims=True),
        check=true.check,
    )
    mask = pack(world, true) & (~tracker.spent | pack(world, owed))

    last = unpack(world, tracker.last_acts)
    named = world.any_in_domain(world.label & (tracker.told != NONE) & ~now.stale)
    by_domain = [getattr(true._replace(recommend=tracker.wants_offer), kind) for kind in _CALLED_FOR]
    # The topic's state is shown in one place for all domains, so that what is learned carries over.
    of_topic = [named, now.has_details, now.booking_stands, tracker.wants_booking, tracker.declined]
    of_topic += [world.any_in_domain(last.request), *(getattr(last, kind) for kind in DOMAIN_ACTS)]
    general = [tracker.closing, tracker.corrected, tracker.idle > 0, tracker.idle > 1, tracker.pending.any()]
    features = Features(
        informed=tracker.informed[: world.informable],
        known=tracker.belief[: world.informable] != UNSET,
        pending=tracker.pending,
        told=tracker.told != NONE,
        by_domain=xp.concatenate(by_domain),
        topic=xp.arange(world.domains) == tracker.topic,
        mentioned=tracker.mentioned,
        general=xp.concatenate(
            [
                pick(xp.stack(of_topic, 1), tracker.topic),
                pick(tracker.count, tracker.topic) > _COUNT_BANDS,
                last.courtesy,
                xp.stack(general),
                *_later_features(world, tracker, now, true, last),
                *_memory_features(world, tracker, now, true),
            ]
        ),
    )
    return features, mask


def _later_features(
    world: Ontology, tracker: Tracker, now: Situation, true: Action, last: Action
) -> list[Array]:
    """What bears on asking, listing, checking and relaxing. The last one calls for a list."""
    wishes = world.searched & ~world.label & world.spread(now.on_topic)
    unanswered = last.request & wishes & (tracker.belief == UNSET)
    flags = [last.show[0], last.check.any(), unanswered.any(), true.relax.any(), tracker.affirmed]
    flags += [tracker.negated, tracker.poor_line, pick(tracker.count, tracker.topic) > _CROWD]
    flags += [tracker.informed.any(), tracker.wants_list.any()]
    return [
        true.check,
        (wishes & (tracker.belief == UNSET)).sum() > _WISH_BANDS,
        (wishes & (tracker.belief > UNSET)).sum() > _WISH_BANDS,
        tracker.lingering > _LINGERING_BANDS,
        world.xp.stack(flags),
    ]


def _memory_features(world: Ontology, tracker: Tracker, now: Situation, true: Action) -> list[Array]:
    """Of each of the topic's searched columns, by its place; and what the dialogue has shown of the user."""
    on_topic = world.spread(now.on_topic)
    of_each_wish = [now.doubtful[1], now.doubtful[2], tracker.was_checked, tracker.was_asked]
    of_each_wish.append(true.request & tracker.halves)
    of_the_user = [
        tracker.unclear,
        (tracker.has_gap & now.on_topic).any(),
        tracker.corrects,
        tracker.talkative,
    ]
    return [
        *((world.at_place & (mask & on_topic)).any(1) for mask in of_each_wish),
        world.xp.stack(of_the_user),
        tracker.burden > _BURDEN_BANDS,
        true.check_new,
    ]


def observe(world: Ontology, tracker: Tracker) -> Observation:
    """The policy sees no value, so a table may change under it."""
    features, mask = _see(world, tracker)
    return Observation(world.xp.concatenate(features), mask)


def feature_names(task: Task) -> list[str]:
    """In the order of `observe`."""
    fields, domains = [each.name for each in task.fields], [domain.name for domain in task.domains]
    names = [f"{name} {state}" for state in ("just given", "known") for name in fields[: task.informable]]
    names += [f"{name} {state}" for state in ("requested", "told") for name in fields]
    states = "can be booked", "has no match", "is full", "has new values", "wants an offer", "is the topic"
    names += [f"{name} {state}" for state in (*states, "just mentioned") for name in domains]
    of_topic = "named", "has its details", "booked", "wants a booking", "booking declined"
    names += [f"topic {state}" for state in of_topic]
    names += [f"topic last {kind.replace('_', ' ')}" for kind in ("request", *DOMAIN_ACTS)]
    names += [
        *(f"topic matches over {band}" for band in _COUNT_BANDS),
        *(f"last {act}" for act in COURTESIES),
    ]
    names += ["closing", "corrected", "idle", "idle twice", "any request open"]
    names += [f"confidence under {doubt:g}" for doubt in DOUBTS]
    names += [f"topic {kind} wishes over {band}" for kind in ("unknown", "known") for band in _WISH_BANDS]
    names += [f"topic turns over {band}" for band in _LINGERING_BANDS]
    names += [
        "last list",
        "last check",
        "question unanswered",
        "can relax",
        "user said yes",
        "user said no",
        "poor line",
    ]
    names += [f"topic matches over {_CROWD}", "any value just given", "wants a list"]
    places = range(max(1, *(len(domain.searched) for domain in task.domains)))
    names += [f"wish {place + 1} {state}" for state in _OF_EACH_WISH for place in places]
    return [*names, *_OF_THE_USER, *(f"burden over {band}" for band in _BURDEN_BANDS), "wish unchecked"]


def layout(world: Ontology) -> Layout:
    sizes = Features(*map(len, _see(world, blank_tracker(world))[0]))
    return Layout(sum(sizes), act_domains(world), dialogue_roles(world, sizes), _prompts(world, sizes))


def _prompts(world: Ontology, sizes: Features) -> tuple[int, ...]:
    """For each act, the feature that most directly calls for it."""
    starts, domains = Features(*np.cumsum([0, *sizes[:-1]])), np.arange(world.domains)
    prompts = Action(*(np.full(len(part), NONE) for part in no_action(world)))
    called_for = {kind: starts.by_domain + n * world.domains + domains for n, kind in enumerate(_CALLED_FOR)}
    remembered = len(_OF_EACH_WISH) * len(world.at_place) + len(_OF_THE_USER) + len(_BURDEN_BANDS) + 1
    called_for["show"] = np.array([sum(sizes) - remembered - 1])
    return tuple(
        pack(world, prompts._replace(inform=starts.pending + np.arange(world.fields), **called_for)).tolist()
    )
