"""Whether STAR's people, in their own words, reach the right read-back of a bot made from a bare table."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

from rejoinder.agent import replies as said
from rejoinder.agent.booking import Booking
from rejoinder.english.prompts import ANY_WILL_DO, NO, THE_FIRST, YES
from rejoinder.experiments.text.star_requests import (
    SERVICES,
    Line,
    Request,
    bare_task,
    holds,
    is_same,
    read_requests,
)
from rejoinder.talk.chat import Chat, TextAgent
from rejoinder.training.policy.dialogue import train

OUTCOMES = "right", "repeated", "wrong", "never"
"""The first read-back is right with nothing said twice; right after a repetition; wrong; or not reached."""
_MOST_TURNS = 20
_MOST_REPETITIONS = 2
"""Of one value."""


def evaluate_star(
    data: str | PathLike[str],
    out: str | PathLike[str],
    *,
    held_out: bool = True,
    services: Sequence[str] = tuple(SERVICES),
    dialogues: int | None = None,
    failures: int = 0,
    method: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The share of each of the `OUTCOMES`. Without `held_out`, on the dialogues that may be learned from.

    Each service's bot is trained into `out` by `method`. `options` are those of `TextAgent.load`.
    """
    requests, failed = read_requests(Path(data), held_out), list[Any]()
    outcomes: dict[str, Counter[str]] = {}
    for service in services:
        if not (run := Path(out) / service).exists():
            train(bare_task(Path(data), service), method=method, out=run)
        load, outcomes[service] = cache(partial(TextAgent.load, run, **options)), Counter()
        for request in [each for each in requests if each.service == service][:dialogues]:
            customer = Customer(request, load(now=request.today).chat())
            outcome = customer.play()
            outcomes[service][outcome] += 1
            if outcome != "right" and len(failed) < failures:
                about = {"dialogue": request.number, "service": service, "wanted": request.wanted}
                failed.append({"outcome": outcome, **about, "turns": customer.turns})
    total = sum(outcomes.values(), Counter())
    shares = {outcome: total[outcome] / total.total() for outcome in OUTCOMES}
    return {"dialogues": total.total(), **shares, "services": outcomes, "failed": failed}


class Customer:
    """Says a person's opening messages, and then her real answer to each question that the bot asks too.

    Asked for something that she has said, she gives the bare value, and that counts as a repetition.
    """

    def __init__(self, request: Request, chat: Chat) -> None:
        self._request, self._chat, self._slots = request, chat, SERVICES[request.service].slots
        self._unsaid, self._repetitions = list(request.lines), Counter[str]()
        self.turns: list[dict[str, Any]] = []

    def play(self) -> str:
        while (
            len(self.turns) < _MOST_TURNS and max(self._repetitions.values(), default=0) <= _MOST_REPETITIONS
        ):
            text = self._next_message()
            answer = self._chat.say(text)
            self.turns.append({"typed": text, "heard": answer.acts, "reply": answer.text})
            for question in self._chat.conversation.questions:
                if isinstance(question, said.ReadBack):
                    return self._outcome(question.booking)
        return "never"

    def _next_message(self) -> str:
        if self._unsaid and self._unsaid[0].after is None:
            return self._unsaid.pop(0).text
        questions = self._chat.conversation.questions
        if questions and (reply := self._reply_to(questions[-1])):
            return reply
        if any(isinstance(act, said.Listing) for act in self._chat.conversation.last):
            return self._answer_an_offer("", THE_FIRST)
        if self._unsaid:
            return self._unsaid.pop(0).text
        self._repetitions["the wish to book"] += 1
        return "I would like to make a booking."

    def _reply_to(self, question: said.SystemAct) -> str:
        match question:
            case said.Ask(slot=slot):
                return self._answer(slot) if slot in self._request.wanted else ANY_WILL_DO
            case said.Check(wish=wish):
                return YES if self._is_wanted(wish.slot, wish.values[0]) else NO
            case said.AskToRelax(wish=wish):
                return NO if self._is_wanted(wish.slot, wish.values[0]) else YES
            case said.Offer(entity=entity) | said.OfferBooking(entity=entity):
                return self._answer_an_offer(entity, YES)
        return ""

    def _answer_an_offer(self, entity: str, otherwise: str) -> str:
        slot, each = next(iter(self._slots.items()))
        return self._answer(slot) if each.label and not self._is_wanted(slot, entity) else otherwise

    def _answer(self, slot: str) -> str:
        """The first reply that has the value. One to this very question comes before others."""
        each, value = self._slots[slot], self._request.wanted[slot]
        lines: list[Line] = [line for line in self._unsaid if holds(line.text, each.kind, value)]
        if not lines:
            self._repetitions[slot] += 1
            return value
        line = min(lines, key=lambda line: line.after != each.label)
        self._unsaid.remove(line)
        return line.text

    def _is_wanted(self, slot: str, given: str) -> bool:
        wanted, typed = self._request.wanted, " ".join(line.text for line in self._request.lines)
        return bool(given) and slot in wanted and is_same(given, self._slots[slot].kind, wanted[slot], typed)

    def _outcome(self, booking: Booking) -> str:
        made = booking.entity | booking.details
        others = [slot for slot in self._request.wanted if not self._is_wanted(slot, made.get(slot, ""))]
        if not all(self._was_her_choice(slot, made.get(slot, "")) for slot in others):
            return "wrong"
        return "repeated" if self._repetitions else "right"

    def _was_her_choice(self, slot: str, given: str) -> bool:
        """Whether she named this row, and changed her mind only in a later message that the bot never got."""
        typed = " ".join(turn["typed"] for turn in self.turns)
        is_named = self._slots[slot].kind == "column" and holds(typed, "column", given)
        return is_named and not holds(typed, "column", self._request.wanted[slot])
