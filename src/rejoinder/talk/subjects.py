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
    if any(isinstance(act, user.Step | user.Another) for act in acts):
        names = (state.focus.cells[domain.label.slot],) if first_asks_of_it(text) else ()
        return [replace(questions[0], of=names) if act is questions[0] else act for act in acts]
    searches = any(isinstance(act, user.Inform | user.Show | user.Sort) for act in acts)
    is_of_all = is_of_several(text) and 1 < state.count <= PAGE and not searches
    return [user.Show(domain.name), *acts] if is_of_all else acts
