"""Answers to questions about entities. None of them changes a wish or a booking."""

import re
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from rejoinder.agent import replies as agent
from rejoinder.agent.search import PAGE, Search
from rejoinder.agent.sources.base import Row
from rejoinder.agent.wishes import read_wish
from rejoinder.dialogue.acts import Compare, Inform, Request, Total, UserAct, Verify
from rejoinder.dialogue.formats.wire import REFERENCE
from rejoinder.english.values import amount_of
from rejoinder.tasks.task import Field

QUESTIONS = (Request, Verify, Compare, Total)
_DIGITS = re.compile(r"\d(?:[\d.,' ]*\d)?")


def answer(search: Search, act: Request | Verify | Compare | Total, follows: bool, now: datetime) -> None:
    """With `follows`, the one entity that is asked about, or that wins, comes into focus."""
    state, domain, each = search.state, search.domain.name, search.domain.fields[act.slot]
    rows = [*filter(None, map(search.find, act.of))] if act.of else search.in_view()
    if isinstance(act, Compare):
        _answer_comparison(search, each, act, rows, follows)
        return
    if act.of and len(rows) == 1 and follows:
        search.choose(rows[0])
    elif not (act.of or rows) and state.focus:
        search.offer(state.focus, suggested=False)
        rows = [state.focus]
    for row in rows:
        name, cell = search.name(row), row.cells[each.slot]
        if isinstance(act, Verify) and cell:
            holds = search.source.get(row.key, [read_wish(each, act, search.source, now)]) is not None
            search.said.append(agent.Verdict(domain, name, each.slot, cell, holds))
        elif isinstance(act, Total) and (total := _times(each, cell, act.quantity)):
            search.said.append(agent.Sum(domain, name, each.slot, cell, act.quantity, total))
        else:
            search.said.append(agent.Tell(domain, name, each.slot, cell, asked=True))


def with_names_as_subjects(acts: Sequence[UserAct], label: str) -> Sequence[UserAct]:
    """A turn of nothing but names and questions, with each question about those names."""
    informs = [act for act in acts if isinstance(act, Inform)]
    questions = [act for act in acts if isinstance(act, QUESTIONS) and act.slot != REFERENCE]
    if not questions or any(act.slot != label or act.operator not in (None, "is") for act in informs):
        return acts
    names = tuple(name for act in informs for name in act.values)
    others = [act for act in acts if act not in informs and act not in questions]
    return [*others, *(replace(act, of=act.of or names) for act in questions)]


def _answer_comparison(search: Search, each: Field, act: Compare, named: list[Row], follows: bool) -> None:
    """Without names it is of the rows last listed or offered, or else of all matches."""
    state = search.state
    if not act.of:
        rows = [*filter(None, map(search.source.get, state.listed[-PAGE:] or state.offered[-PAGE:]))]
    else:
        rows = [*search.in_view()[:1], *named] if len(act.of) == 1 else named
    rows = list({row.key: row for row in rows}.values())
    if len(rows) < 2 and not act.of:
        search.sort(each, act.descending)
    elif rows:
        amounts = {row.key: amount_of(each, row.cells[each.slot]) for row in rows}
        known = sorted(amount for amount in amounts.values() if amount is not None)
        winners = [row for row in rows if known[1:] and amounts[row.key] == known[-act.descending]]
        if len(winners) == 1 and follows:
            search.choose(winners[0])
        shown = tuple(agent.Shown(search.name(row), {each.slot: row.cells[each.slot]}) for row in rows)
        names = tuple(map(search.name, winners))
        search.said.append(agent.Comparison(search.domain.name, each.slot, act.descending, shown, names))


def _times(each: Field, cell: str, quantity: int) -> str:
    """A multiple of a cell, with the cell's unit. Empty if the cell is no plain number."""
    amount, digits = amount_of(each, cell), _DIGITS.search(cell)
    if each.kind != "number" or amount is None or not digits or quantity < 1:
        return ""
    places = 2 if amount % 1 or re.search(r"[.,]\d\d$", digits[0]) else 0
    total = f"{amount * quantity:.{places}f}"
    in_full = amount_of(each, digits[0]) == amount  # unlike "2k"
    return cell.replace(digits[0], total, 1) if in_full else total
