"""The routes of the review page, where the owner reads transcripts and corrects them."""

from typing import Annotated, get_args

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Path, Query
from fastapi.responses import StreamingResponse

from rejoinder.agent.booking import Hooks
from rejoinder.dialogue.acts import UserAct
from rejoinder.dialogue.formats.wire import OPERATOR_INTENTS, read_acts, write_acts
from rejoinder.talk.chat import TextAgent
from rejoinder.tasks.corpus import Act
from rejoinder.tasks.schema.definition import GENERAL
from rejoinder.tasks.task import Task
from rejoinder.tasks.values import loose
from rejoinder.web.guard import require_reviewer
from rejoinder.web.messages import JsonRoute, Message
from rejoinder.web.transcripts import Correction, Exchange, Summary, Transcripts, Words
from rejoinder.web.turns import Text, as_acts

Id = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]+$")]
USER_INTENTS = [*dict.fromkeys([*OPERATOR_INTENTS.values(), *(kind.__name__ for kind in get_args(UserAct))])]
SYSTEM_INTENTS = [
    "Inform", "Request", "Recommend", "NoOffer", "OfferBook", "Confirm", "Book", "NoBook",
    "List", "Check", "AskToRelax", "reqmore", "greet", "welcome", "bye",
]  # fmt: skip


class Vocabulary(Message):
    name: str
    user_intents: list[str]
    system_intents: list[str]
    slots: dict[str, list[str]]
    """By domain."""


class Trial(Message):
    """Other words for the user's, or else the acts that they meant."""

    text: Text = ""
    heard: list[Act] | None = None


def add_review_routes(app: FastAPI, speaker: TextAgent, transcripts: Transcripts) -> None:
    routes = APIRouter(prefix="/api/review", dependencies=[Depends(require_reviewer)], route_class=JsonRoute)
    task = speaker.agent.task

    def up_to(id: str, number: int) -> list[Exchange]:
        found = [exchange for exchange in transcripts.read(id) if exchange.number <= number]
        if not found or found[-1].number != number:
            raise HTTPException(404, "no such turn in the transcripts.")
        return found

    @routes.get("")
    def describe_vocabulary() -> Vocabulary:
        slots = {domain.name: [each.wire for each in domain.fields.values()] for domain in task.domains}
        return Vocabulary(
            name=task.name, user_intents=USER_INTENTS, system_intents=SYSTEM_INTENTS, slots=slots
        )

    @routes.get("/conversations")
    def list_transcripts(offset: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> list[Summary]:
        """Fifty at a time, the worst first."""
        return transcripts.worst_first(offset)

    @routes.get("/conversations/{id}")
    def read_transcript(id: Id) -> list[Exchange]:
        if not (found := transcripts.read(id)):
            raise HTTPException(404, "no such transcript.")
        return found

    @routes.delete("/conversations/{id}", status_code=204)
    def delete_transcript(id: Id) -> None:
        transcripts.delete(id)

    @routes.post("/conversations/{id}/turns/{number}/trial")
    def try_turn(id: Id, number: int, trial: Trial) -> Words:
        """What the agent would hear and say at this turn. Nothing is stored, and no hook is called."""
        return _replay(speaker, up_to(id, number), trial)

    @routes.put("/conversations/{id}/turns/{number}")
    def correct_turn(id: Id, number: int, correction: Correction) -> Correction:
        """Given `heard` alone, what should have been said is the agent's answer to it. `{}` undoes it."""
        earlier = up_to(id, number)
        if correction.heard is not None:
            correction.heard = _user_acts(task, correction.heard)
            if correction.said is None:
                correction.said = _replay(speaker, earlier, Trial(heard=correction.heard)).said
        _check_system_acts(task, set(correction.said or ()) - set(earlier[-1].said))
        transcripts.correct(id, number, None if correction.said is None else correction)
        return correction

    @routes.get("/export", response_class=StreamingResponse)
    def export_transcripts() -> StreamingResponse:
        return StreamingResponse(transcripts.export(), media_type="application/jsonl")

    app.include_router(routes)


def _replay(speaker: TextAgent, exchanges: list[Exchange], trial: Trial) -> Words:
    chat = speaker.chat(hooks=Hooks())
    for exchange in exchanges[:-1]:
        chat.say(exchange.text or "", acts=exchange.heard)
    answer = chat.say(trial.text, acts=trial.heard)
    return Words(text=trial.text, heard=answer.heard, reply=answer.text, said=as_acts(answer.reply))


def _user_acts(task: Task, acts: list[Act]) -> list[Act]:
    typed, diagnostics = read_acts(task, acts)
    if diagnostics:
        raise HTTPException(422, f"heard: {diagnostics[0]}.")
    return write_acts(task, typed)


def _check_system_acts(task: Task, acts: set[Act]) -> None:
    """A slip here would make the whole export unfit for training."""
    for _, name, slot, _ in acts:
        domain = None if loose(name) == GENERAL else task.require(name, "said")
        if loose(slot) not in ("none", "ref", "choice") and not (domain and domain.find(slot)):
            raise HTTPException(422, f"said: {name} has no slot {slot!r}.")
