"""Words for a figure over the matches. They always say which rows it is of."""

from collections.abc import Iterator

from rejoinder.agent.replies import Figure
from rejoinder.english.grammar import listed
from rejoinder.talk.phrasing.values import ValueWords
from rejoinder.tasks.task import Domain


def figure_sentences(words: ValueWords, domain: Domain, act: Figure) -> Iterator[str]:
    each, wishes = domain.fields[act.slot], words.wishes(domain, act.wishes)
    rows = words.fill(
        "matches" if wishes else "all_rows", domain, act.count, count=f"{act.count:,}", wishes=wishes
    )
    shown, about = [words.shown(each, value) for value in act.values], {"slot": words.name_of(each)}
    if act.statistic == "commonest":
        values = listed([*shown, words.fill("others", domain)] if act.more else shown)
        yield words.fill(
            "commonest", domain, len(shown), rows=rows, values=values, count=f"{act.rows:,}", **about
        )
        return
    if act.statistic == "range":
        yield words.fill("range", domain, rows=rows, least=shown[0], most=shown[1], **about)
    else:
        kind = "average" if act.statistic == "average" else "added_up"
        yield words.fill(kind, domain, rows=rows, value=shown[0], **about)
    if (unknown := act.count - act.rows) > 0:
        yield words.fill("left_out", domain, unknown, count=f"{unknown:,}", **about)
