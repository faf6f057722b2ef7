"""The plot of a case as arrays: which answers give which clues, and what the clues unlock and prove.

A clue is some words in answer to some question. It is heard whenever those words are, true or not, so the
clues tell the detective nothing that the transcript does not.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Int

from rejoinder.errors import RejoinderError
from rejoinder.story.schema import Case

LARGEST_PLOT = 2_000_000
"""Culprits times facts times clues."""


class Secret(IntEnum):
    NONE = 0
    CRACKS = 1
    """Given up to proof or under pressure."""
    NEEDS_PROOF = 2


class Plot(NamedTuple):
    """A solution is one of `Case.solutions`: who did it."""

    gives: Bool[Array, "solutions facts 2 clues"]
    """What her truth gives, and what her lie does."""
    secret: Int[Array, "solutions facts"]
    to_ask: Bool[Array, "facts clues"]
    to_show: Bool[Array, "facts clues"]
    to_find: Bool[Array, "exhibits clues"]
    proof: Bool[Array, "suspects clues"]
    culprits: Int[Array, " culprits"]
    """Each one's place among the suspects. Empty if the case is no mystery."""

    @property
    def telling(self) -> Bool[Array, "facts clues"]:
        """What a fact's truth can give, whoever did it."""
        return self.gives[:, :, 0].any(0)

    @property
    def ambiguous(self) -> Bool[Array, " facts"]:
        """Whether a fact's lie can pass for its truth."""
        return (self.gives[:, :, 1].any(0) & self.telling).any(-1)


class Lead(NamedTuple):
    """One way to hear an answer."""

    act: str
    """ask, show, or press: to ask and then press until she cracks."""
    fact: int
    lied: bool
    needs: frozenset[int]


def plot_of(case: Case) -> Plot | None:
    """None if nothing is locked or secret, and nobody is to be accused."""
    versions = [[fact.given(culprit) for fact in case.facts] for culprit in case.solutions]
    sayings = _sayings(case)
    exhibits = case.exhibits
    to_ask = [fact.after for fact in case.facts]
    to_show = [exhibits[fact.evidence].after if fact.evidence else () for fact in case.facts]
    for number, fact in enumerate(case.facts):
        if fact.contradiction:
            to_show[number] = (f"the lie of fact {number}", *fact.contradiction)
    to_find = [exhibit.after for exhibit in exhibits.values()]
    # In a proof, a fact's id means what is true of it when that suspect did it.
    proofs = {
        key: [(name, key) if (name, key) in sayings else name for name in culprit.proof]
        for key, culprit in case.culprits.items()
    }
    proof = [proofs.get(key, []) for key in case.suspects]
    clues = list(dict.fromkeys(name for names in (*proof, *to_ask, *to_show, *to_find) for name in names))
    kinds = {False: Secret.NONE, True: Secret.CRACKS, "proof": Secret.NEEDS_PROOF}
    secret = np.array([[kinds[fact.secret] for fact in facts] for facts in versions], np.int8)
    if not clues and not secret.any():
        return None
    if secret.size * len(clues) > LARGEST_PLOT:
        raise RejoinderError(
            f"{case.title}: culprits x facts x clues is over {LARGEST_PLOT:,}. Split the case."
        )

    gives = np.zeros((*secret.shape, 2, len(clues)), bool)
    for clue, name in enumerate(clues):
        for number, words in sayings[name]:
            gives[:, number, :, clue] |= [
                (words == f[number].truth, words == f[number].lie) for f in versions
            ]
    needs = (
        np.array([[clue in names for clue in clues] for names in rows], bool).reshape(len(rows), len(clues))
        for rows in (to_ask, to_show, to_find, proof)
    )
    culprits = np.array([list(case.suspects).index(key) for key in case.culprits], np.int32)
    return Plot(gives, secret, *needs, culprits)  # type: ignore[arg-type, call-arg]


def _sayings(case: Case) -> dict[object, set[tuple[int, str]]]:
    """For each name of a clue, the facts and words that give it. What is known already gives none."""
    sayings: dict[object, set[tuple[int, str]]] = defaultdict(set)
    for culprit, (number, written) in product(case.solutions, enumerate(case.facts)):
        if not (fact := written.given(culprit)).known:
            for name in (*fact.clue, fact.id, (fact.id, culprit)):
                sayings[name].add((number, fact.truth))
            for name in (f"{fact.id}.lie", f"the lie of fact {number}"):
                sayings[name].add((number, fact.lie))
    return sayings


def open_leads(case: Case, plot: Plot, solution: int, surely: bool = True) -> list[Lead]:
    """Every way to an answer that comes to be open, each after those that unlock it.

    With `surely`, only ways that work whatever is drawn; without, any that might.
    """
    waiting, opened, heard = list(_leads(case, plot, solution, surely)), [], set[int]()
    while ready := [lead for lead in waiting if lead.needs <= heard]:
        waiting = [lead for lead in waiting if not lead.needs <= heard]
        heard = heard.union(*(given_by(plot, solution, lead) for lead in ready))
        opened += ready
    return opened


def way_to_proof(
    case: Case, plot: Plot, solution: int, rng: np.random.Generator | None = None
) -> list[Lead] | None:
    """The leads to follow, in order, to convict that culprit whatever is drawn. None if there are none.

    Each clue comes from the first lead to open that gives it. With `rng` they open in a random order.
    """
    leads, first = open_leads(case, plot, solution), dict[int, Lead]()
    if rng:
        leads = list(_shuffled(plot, solution, leads, rng))
    for lead in leads:
        first = dict.fromkeys(given_by(plot, solution, lead), lead) | first
    wanted, way = members(plot.proof[plot.culprits[solution]]), []
    if not wanted <= first.keys():
        return None
    for lead in reversed(leads):
        if any(first[clue] == lead for clue in wanted):
            wanted |= lead.needs
            way.append(lead)
    return way[::-1]


def _shuffled(plot: Plot, solution: int, leads: list[Lead], rng: np.random.Generator) -> Iterator[Lead]:
    """Each still comes after those that unlock it."""
    waiting, heard = [leads[place] for place in rng.permutation(len(leads))], set[int]()
    while waiting:
        lead = next(lead for lead in waiting if lead.needs <= heard)
        waiting.remove(lead)
        heard |= given_by(plot, solution, lead)
        yield lead


def proof_of(case: Case, solution: int) -> list[tuple[int, int, str, str]]:
    """Each clue of a culprit's proof, with a suspect, a question and the answer that gives it."""
    plot, pieces = plot_of(case), []
    assert plot is not None
    for clue in sorted(members(plot.proof[plot.culprits[solution]])):
        for lied, number in np.argwhere(plot.gives[solution, :, :, clue].T)[:1]:
            fact = case.facts[number].given(case.solutions[solution])
            pieces.append((clue, case.witnesses(fact)[0], fact.question, fact.lie if lied else fact.truth))
    return pieces


def given_by(plot: Plot, solution: int, lead: Lead) -> frozenset[int]:
    return members(plot.gives[solution, lead.fact, int(lead.lied)])


def _leads(case: Case, plot: Plot, solution: int, surely: bool) -> Iterator[Lead]:
    acts = case.rules.acts
    for number, fact in enumerate(case.facts):
        secret, needs = plot.secret[solution, number], members(plot.to_ask[number])
        if secret or not surely:
            yield Lead("ask", number, True, needs)
        if not secret and (not surely or case.steady_witness(fact) is not None):
            yield Lead("ask", number, False, needs)
        if (fact.evidence or fact.contradiction) and "show" in acts:
            yield Lead("show", number, False, needs | members(plot.to_show[number]))
        if secret == Secret.CRACKS and "press" in acts and case.rules.press:
            yield Lead("press", number, False, needs)


def members(flags: Array) -> frozenset[int]:
    return frozenset(np.flatnonzero(flags).tolist())
