"""The one gate to anything that writes. It knows proposals by their ids, and nothing of what they do."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct

SURE = 0.8
"""The confidence that a yes needs. In text only a plain yes has it: see talk/consent.py."""
_COURTESIES = (user.Affirm, user.Thank, user.Greet, user.Bye)
_QUESTIONS = (user.Request, user.Verify, user.Total, user.Describe, user.Recall)
_TERMS = (
    user.Inform,
    user.DontCare,
    user.Refer,
    user.Until,
    user.Identify,
    user.Select,
    user.Suggest,
    user.Open,
)
"""If one of these changes the proposal, the changed one has another id, and is not approved."""

Result = TypeVar("Result")


class NotApprovedError(AssertionError):
    """A fault in the agent: it tried to write without consent."""


class Proposal(NamedTuple):
    id: Hashable
    domain: str
    order: type
    """The kind of act that asks for just this, and so agrees to it as a yes does."""


class Gate:
    """Lets each approved proposal through once, within one turn."""

    def __init__(self, shown: Iterable[Proposal] = (), acts: Sequence[UserAct] = ()) -> None:
        """`shown` are the proposals of the last reply, and `acts` the user's answer to it."""
        self._approved = {proposal.id for proposal in shown if agrees(proposal, acts)}

    def approve(self, proposal: Proposal) -> None:
        """For a caller whose own acts spell out the whole proposal, so that there is nothing to show."""
        self._approved.add(proposal.id)

    def is_approved(self, proposal: Proposal) -> bool:
        return proposal.id in self._approved

    def run(self, proposal: Proposal, write: Callable[[], Result]) -> Result:
        if not self.is_approved(proposal):
            raise NotApprovedError(proposal.id)
        self._approved.remove(proposal.id)
        return write()


def agrees(proposal: Proposal, acts: Sequence[UserAct]) -> bool:
    """A sure yes, with nothing beside it that is not known to be harmless."""
    own = [act for act in acts if act.domain in ("", proposal.domain)]
    is_sure = any(isinstance(act, (user.Affirm, proposal.order)) and _is_sure(act) for act in own)
    return is_sure and all(_is_harmless(act, proposal) for act in own)


def _is_sure(act: UserAct) -> bool:
    return getattr(act, "confidence", 0) >= SURE


def _is_harmless(act: UserAct, proposal: Proposal) -> bool:
    if isinstance(act, user.Unmatched):
        return act.question
    return isinstance(act, (*_COURTESIES, *_QUESTIONS, *_TERMS, proposal.order))
