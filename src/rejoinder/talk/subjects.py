"""Which rows a question without a name is about, where its words say more than its act does."""

from msgspec.structs import replace

from rejoinder.agent.conversation import Conversation
from rejoinder.agent.flows.rows import PAGE
from rejoinder.dialogue import acts as user
from rejoinder.dialogue.acts import UserAct
from rejoinder.english.clauses import first_asks_of_it, is_of_several


def with_subjects(text: str, conversation: Conversation, acts: list[UserAct]) -> list[UserAct]:
    """ "Is it heated? Anything bigger?" asks about the row that it leaves, and "either" about two."""
    domain = conversation.topic
    questions = [act for act in acts if isinstance(act, user.Request | user.Verify) and not act.of]
    if not (domain and domain.label and questions and all(act.domain == domain.name for act in questions)):
        return acts
    state = conversation.state.domains[domain.name]
    if not (state.focus and state.named) or state.compared or state.draft:
        return acts
    kinds = set(map(type, acts))
    excludes = any(isinstance(act, user.Inform) and act.operator == "is not" for act in acts)
    if excludes or kinds & {user.Step, user.Another}:
        named = replace(questions[0], of=(state.focus.cells[domain.label.slot],))
        return [named if act is questions[0] else act for act in acts] if first_asks_of_it(text) else acts
    is_of_all = is_of_several(text) and kinds.isdisjoint({user.Inform, user.Show, user.Sort})
    return [user.Show(domain.name), *acts] if is_of_all and 1 < state.count <= PAGE else acts
