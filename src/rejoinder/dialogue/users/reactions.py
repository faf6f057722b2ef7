"""How an agenda user takes in the system's turn. Each reaction attends to one part of it."""

import jax.numpy as jnp
from jaxtyping import Array, Bool

from rejoinder.dialogue.ontology import NONE, DomainInts, DomainMask, FieldMask, pick
from rejoinder.dialogue.turns import SystemTurn
from rejoinder.dialogue.users import shopping
from rejoinder.dialogue.users.plan import one_of
from rejoinder.dialogue.users.state import Agenda, unfinished
from rejoinder.dialogue.world import World
from rejoinder.learn import chance
from rejoinder.tasks.goals import ABSENT, ADDS, CANCELS, Goal
from rejoinder.tasks.values import UNSET


def follow_entities(world: World, goal: Goal, agenda: Agenda, reply: SystemTurn) -> tuple[Agenda, FieldMask]:
    """A detail such as a taxi's destination is whichever entity its source domain has settled on."""
    entity = pick(world.spread(reply.subject), goal.source)
    changed = (goal.source != ABSENT) & (entity > UNSET) & (entity != agenda.want)
    return agenda._replace(want=jnp.where(changed, entity, agenda.want)), changed & agenda.said


def choose_from_list(world: World, agenda: Agenda, reply: SystemTurn) -> DomainInts:
    """Only shoppers read lists."""
    minded = agenda.browsing.attentive | agenda.disputed | ~agenda.said
    return shopping.choose_from_list(world, agenda.want, minded, reply) * agenda.style.shops


def check_values(
    world: World, goal: Goal, agenda: Agenda, reply: SystemTurn, selects: DomainInts, seed: chance.Seed
) -> Agenda:
    """Dispute a stated value that breaks a constraint, until the system is heard to have it right.

    A shopper also looks over a row that is put before them, and names one kept-back wish that it offends.
    They examine what they are asked about, which includes the name in a read-back. Otherwise they seldom
    notice that a wish of theirs was misheard.
    """
    told = reply.values != NONE
    echoed = (reply.echoes != UNSET) | (world.detail & world.spread(reply.proposed))
    shown = world.any_in_domain(told & (world.label | goal.asks)) | reply.acts.book | reply.proposed
    shown = agenda.style.shops & (shown | reply.lists) & (reply.row != NONE)
    looks = world.searched & world.spread(shown & (selects == 0)) & ~told
    values = jnp.where(looks, world.cells(reply.row), reply.values)
    offended, withheld = (told | looks) & ~world.meets(values, agenda.want), agenda.browsing.withheld
    read_out = world.label & world.spread(reply.proposed)
    noticed = (agenda.browsing.attentive | agenda.disputed | agenda.unsaid | read_out) & ~withheld
    wrong = (
        (offended & noticed) | one_of(offended & withheld, seed) | (echoed & (reply.echoes != agenda.want))
    )
    stated = told | echoed | looks | (world.searched & world.spread(selects > 0))
    # On a clear line, saying it once is enough.
    disputed = jnp.where(stated, wrong, agenda.disputed & (agenda.want > UNSET) & agenda.noisy)
    return agenda._replace(disputed=disputed, heard_back=jnp.where(stated, ~wrong, agenda.heard_back))


def fall_back(
    world: World, goal: Goal, agenda: Agenda, reply: SystemTurn, seed: chance.Seed
) -> tuple[Agenda, FieldMask, Bool[Array, ""]]:
    """On NoOffer or NoBook, settle for the fallback; with none, give up. A whim is dropped unprompted.

    A shopper may first hold out, unless they are asked about the very wish that they could do without.
    """
    echoed_wrongly = (reply.echoes != UNSET) & agenda.disputed
    no_offer = reply.acts.no_offer & ~world.any_in_domain(echoed_wrongly & world.searched)
    no_booking = reply.acts.no_booking & ~world.any_in_domain(echoed_wrongly & world.detail)
    refused = jnp.where(world.detail, world.spread(no_booking), world.spread(no_offer))
    has_fallback = (agenda.want != goal.want) & (goal.source == ABSENT)
    could_switch = has_fallback & (refused | (agenda.fickle & agenda.said))
    gives_way = ~agenda.style.shops | (reply.relaxes & has_fallback).any()
    gives_way |= chance.bernoulli(seed, shopping.GIVES_WAY)
    switches = could_switch & (gives_way | world.detail | agenda.fickle)
    hopeless = world.any_in_domain(agenda.said) & ~world.any_in_domain(could_switch)
    gives_up = (no_offer | (no_booking & agenda.awaits_booking)) & hopeless
    agenda = agenda._replace(
        want=jnp.where(switches, goal.want, agenda.want),
        unsaid=jnp.where(switches, (goal.want > UNSET) & ~agenda.browsing.withheld, agenda.unsaid),
        heard_back=agenda.heard_back & ~switches,
    )
    return agenda, could_switch & agenda.said, gives_up.any()


def turn_entity_down(
    world: World, goal: Goal, agenda: Agenda, reply: SystemTurn
) -> tuple[Agenda, DomainMask]:
    named = world.any_in_domain(world.label & (reply.values != NONE))
    by_name = world.any_in_domain(world.label & ((agenda.want > UNSET) | ~world.searched))
    searching = world.any_in_domain(world.searched & (agenda.unsaid | agenda.disputed))
    another = agenda.choosy & named & ~by_name & ~searching & ~reply.acts.book & unfinished(world, agenda)
    return agenda._replace(choosy=agenda.choosy & ~another.any(), named=agenda.named | named), another


def accept_results(
    world: World, goal: Goal, agenda: Agenda, reply: SystemTurn, amended: FieldMask, another: DomainMask
) -> tuple[Agenda, Bool[Array, ""]]:
    """An answer, an offer or a booking counts only once the constraints are out and undisputed."""
    defines_entity = world.searched | ~world.spread(world.has_table)
    settled = ~world.any_in_domain(defines_entity & (agenda.unsaid | amended)) & ~another
    named = world.any_in_domain(world.label & (reply.values != NONE)) | reply.acts.book | reply.proposed
    offered = agenda.awaits_offer & settled & named
    answered = agenda.unanswered & (reply.values != NONE) & world.spread(settled)
    booked = settled & reply.acts.book & ~world.any_in_domain(agenda.unsaid | amended)
    rebooks = agenda.wants_booking & (world.any_in_domain(amended) | another)
    served = (offered | (booked & agenda.awaits_booking) | (reply.cancelled & agenda.cancelling)).any()
    agenda = agenda._replace(
        unanswered=agenda.unanswered & ~answered,
        awaits_offer=agenda.awaits_offer & ~offered,
        awaits_booking=(agenda.awaits_booking & ~booked) | rebooks,
    )
    return _follow_booking(world, goal, agenda, reply, booked), served | answered.any()


def _follow_booking(
    world: World, goal: Goal, agenda: Agenda, reply: SystemTurn, booked: DomainMask
) -> Agenda:
    """Amend a booking, add another or cancel it, if the goal says so. One that is not wanted is cancelled."""
    begins = booked & agenda.has_sequel
    changes = (goal.earlier > UNSET) & world.spread(begins)
    wants_booking = agenda.wants_booking & ~(begins & (goal.sequel == CANCELS))
    return agenda._replace(
        want=jnp.where(changes, goal.want, agenda.want),
        unsaid=agenda.unsaid | changes,
        awaits_booking=agenda.awaits_booking | (begins & wants_booking),
        wants_booking=wants_booking,
        has_sequel=agenda.has_sequel & ~begins,
        adding=(agenda.adding & ~reply.acts.book) | (begins & (goal.sequel == ADDS)),
        cancelling=(agenda.cancelling & ~reply.cancelled) | (reply.acts.book & ~wants_booking),
    )


def say_yes_or_no(
    world: World, agenda: Agenda, reply: SystemTurn, amended: FieldMask, another: DomainMask
) -> tuple[Bool[Array, ""], Bool[Array, ""]]:
    """Agree to a read-back only if it is just what is wanted, and answer a check or a request to relax."""
    unwanted = world.has_table & ~agenda.wants_booking
    objects = world.any_in_domain(agenda.unsaid | amended) | another | (reply.replaces & agenda.adding)
    refuses = (reply.proposed & (objects | unwanted)) | (reply.cancelling & ~agenda.cancelling)
    denies = (reply.checks & (reply.echoes != agenda.want)) | (reply.relaxes & (agenda.want > UNSET))
    asked = (reply.proposed | reply.cancelling).any() | (reply.checks | reply.relaxes).any()
    no = refuses.any() | denies.any()
    return asked & ~no, no


def remind(world: World, agenda: Agenda, reply: SystemTurn) -> tuple[Agenda, FieldMask]:
    """On a noisy line, a user who has heard some values read back repeats those that were left out."""
    given = agenda.said & (agenda.want > UNSET)
    reads_back = world.any_in_domain(given & agenda.heard_back)
    speaks = world.any_in_domain(reply.values != NONE) | reply.acts.book
    left_out = given & ~agenda.heard_back & ~agenda.disputed & world.spread(reads_back & speaks)
    left_out &= agenda.noisy & ~agenda.style.shops & (agenda.reminders > 0)
    return agenda._replace(reminders=agenda.reminders - left_out), left_out


def answer_questions(
    world: World, agenda: Agenda, reply: SystemTurn, seed: chance.Seed
) -> tuple[FieldMask, DomainMask]:
    """Answer, or not care. Questions about a domain that the user is done with are ignored."""
    at_hand, habits = unfinished(world, agenda), agenda.style.habits
    wants_none = world.bookable & ~agenda.wants_booking
    presumes = world.any_in_domain(reply.acts.request & world.detail) & at_hand
    declines = wants_none & (presumes | reply.proposed | (reply.acts.offer_booking & habits.declines_booking))
    asked = reply.acts.request & world.spread(at_hand) & ~(world.detail & world.spread(wants_none))
    return jnp.where(habits.answers_partly, one_of(asked, seed), asked), declines


def leave_choice(world: World, agenda: Agenda, reply: SystemTurn) -> DomainMask:
    """Told how many entities there are, with none named and nothing asked, some users say: you pick."""
    leads_on = agenda.named | world.any_in_domain(reply.acts.request)
    return agenda.style.habits.leaves_choice & reply.acts.count & ~leads_on & unfinished(world, agenda)
