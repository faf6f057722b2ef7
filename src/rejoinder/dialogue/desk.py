"""The simulated booking desk. It is part of the world: the agent learns its answer, never the goal."""

from rejoinder.dialogue.tracker import Tracker
from rejoinder.dialogue.world import World
from rejoinder.tasks.goals import Goal


def consult_desk(world: World, tracker: Tracker, goal: Goal) -> Tracker:
    """Mark as full the bookings whose details are complete and are the goal's first choice."""
    taken = world.detail & (goal.first != goal.want) & (tracker.belief == goal.first)
    missing = world.missing_details(tracker.belief)
    return tracker._replace(full=world.bookable & world.any_in_domain(taken) & ~world.any_in_domain(missing))
