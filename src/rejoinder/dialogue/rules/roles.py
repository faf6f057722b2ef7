"""The layout of the policy's features, and the part that each feature and act plays in any domain."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rejoinder.dialogue.ontology import Ontology
from rejoinder.dialogue.turns import DOMAIN_ACTS, act_domains
from rejoinder.learn.roles import SHARED, Roles


class Features(NamedTuple):
    """Vectors that, end to end, are what a policy sees."""

    informed: Any
    """By informable field, as is `known`."""
    known: Any
    pending: Any
    """By field, as is `told`."""
    told: Any
    by_domain: Any
    """Several vectors over the domains."""
    topic: Any
    mentioned: Any
    general: Any


def dialogue_roles(world: Ontology, sizes: Features) -> Roles:
    """A slot's role is its kind and its place among its domain's slots of that kind.

    Roles follow from the schema alone, so tables may change.
    """
    domain_of, domains = world.domain_of.tolist(), range(world.domains)
    kinds = np.select([world.label, world.detail, world.searched], ["label", "detail", "search"], "fact")
    by_kind = list(zip(domain_of, kinds.tolist(), strict=True))
    by_slot = [
        (domain, (kind, Counter(by_kind[:n])[domain, kind])) for n, (domain, kind) in enumerate(by_kind)
    ]
    by_domain = [(domain, n) for n in range(sizes.by_domain // world.domains) for domain in domains]
    general = [(SHARED, n) for n in range(sizes.general)]
    layout = Features(by_kind, by_slot, by_kind, by_kind, by_domain, by_domain, by_domain, general)
    features = [
        (group, (name, role))
        for name, block, size in zip(Features._fields, layout, sizes, strict=True)
        for group, role in block[:size]
    ]
    starts = Features(*np.cumsum([0, *sizes[:-1]]).tolist())

    acts: list[tuple[int, Hashable]] = [(SHARED, "answer")] * world.fields
    acts += by_slot[: world.informable]
    acts += [(domain, kind) for kind in DOMAIN_ACTS for domain in domains]
    acts += [(SHARED, place) for place in range(len(act_domains(world)) - len(acts))]
    cues = (*range(starts.pending, starts.told), *[SHARED] * (len(acts) - world.fields))
    return Roles(tuple(range(starts.topic, starts.mentioned)), *_numbered(features), *_numbered(acts), cues)


def _numbered(members: Sequence[tuple[int, Hashable]]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    groups, roles = zip(*members, strict=True)
    numbers = {role: number for number, role in enumerate(dict.fromkeys(roles))}
    return groups, tuple(numbers[role] for role in roles)
