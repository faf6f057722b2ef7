"""Which rows a question without a name is about, where its words say more than its act does."""

from msgspec.structs import replace

from rejoinder.agent.conversation import Conversation
from rejoinder.agent.flows.rows import PAGE
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.clauses import first_asks_of_it, is_of_several


def with_subjects(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """ "Is it heated? Anything bigger?" asks about the row that it leaves, and "either" about two."""
    questions = [act for act in acts if isinstance(act, user.Request | user.Verify) and not act.of]
    if not (questions and (row := _row_discussed(conversation, {act.domain for act in questions}))):
        return acts
    first, kinds = questions[0], set(map(type, acts))
    if kinds & {user.Step, user.Another} or any(map(_excludes, acts)):
        named = replace(first, of=row) if first_asks_of_it(text) else first
        return [named if act is first else act for act in acts]
    is_of_all = is_of_several(text) and kinds.isdisjoint({user.Inform, user.Show, user.Sort})
    is_few = 1 < conversation.state.domains[first.domain].count <= PAGE
    return [user.Show(first.domain), *acts] if is_of_all and is_few else acts


def _row_discussed(conversation: Conversation, domains: set[str]) -> tuple[str, ...]:
    """The name of the topic's row, if the questions can only be about that, and it is not being booked."""
    topic = conversation.topic
    if not (topic and topic.label and domains == {topic.name}):
        return ()
    state = conversation.state.domains[topic.name]
    if not (state.focus and state.named) or state.compared or state.draft:
        return ()
    return (state.focus.cells[topic.label.slot],)


def _excludes(act: UserAct) -> bool:
    return isinstance(act, user.Inform) and act.operator == "is not"
