"""One handler for each kind of act. It reads the turn, and returns events. dispatch.py runs them."""

from rejoinder.agent.handlers import (
    amending,
    asides,
    bookings,
    browsing,
    cancelling,
    details,
    figures,
    questions,
    values,
    yes_and_no,
)
from rejoinder.agent.turn import DomainHandler, Handler
from rejoinder.dialogue import acts as user

FIRST: dict[type, Handler] = {
    user.Restart: asides.restart,
    **dict.fromkeys((user.Greet, user.Pause, user.Help, user.Handoff, user.OffTopic), asides.remark),
    user.Cancel: cancelling.cancel,
    user.Amend: amending.amend,
    user.Book: bookings.book,
    user.Identify: bookings.identify,
    user.Affirm: yes_and_no.affirm,
}
"""These settle which flow the rest of the turn is about."""

BEFORE_THE_SEARCH: dict[type, DomainHandler] = {
    user.Negate: yes_and_no.deny_check,
    user.DontCare: values.dont_care,  # first, so that "any area but the east" keeps its exclusion
    user.Refer: values.refer,
    user.Inform: values.inform,
    user.Until: details.until,
    user.Unmatched: values.unmatched,
    user.Sort: browsing.set_order,
}

AFTER_THE_SEARCH: dict[type, DomainHandler] = {
    user.Select: browsing.select,
    user.Sort: browsing.sort,
    user.Step: browsing.step,
    user.Show: browsing.show,
    user.Nearest: browsing.nearest,
    user.Another: browsing.another,
    user.Suggest: browsing.suggest,
    user.Options: figures.options,
    user.Aggregate: figures.aggregate,
    user.Describe: questions.describe,
    user.Compare: questions.compare,
    user.Verify: questions.verify,
    user.Request: questions.request,
    user.Total: questions.total,
    user.Availability: bookings.availability,
    user.Decline: bookings.decline,
}

WITHOUT_A_TABLE: dict[type, DomainHandler] = dict.fromkeys(
    (user.Select, user.Show, user.Nearest, user.Another), browsing.without_rows
)

IN_A_DRAFT: dict[type, DomainHandler] = {user.Adjust: details.adjust}

LAST: dict[type, Handler] = {user.Recall: bookings.recall, user.Negate: yes_and_no.negate}

FOR_THE_PLANNER = (user.Open, user.Thank, user.Bye, user.Repeat)
"""These change nothing, and only bear on the next step."""
