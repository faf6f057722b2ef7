"""The register of simulated users. A user's module loads on first use."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from rejoinder.errors import RejoinderError, unknown

if TYPE_CHECKING:
    from rejoinder.dialogue.users.base import User

USERS: dict[str, "str | type[User]"] = {
    "agenda": f"{__name__}.agenda:AgendaUser",
    "plain": f"{__name__}.agenda:PlainUser",
    "vhus": f"{__name__}.vhus.user:LearnedUser",
}


def register_user(name: str, user: "type[User]") -> None:
    """Make `user` available to training, evaluation and studies under `name`."""
    USERS[name] = user


def user_class(name: str) -> "type[User]":
    if name not in USERS:
        raise RejoinderError(unknown("user", name, USERS))
    kind = USERS[name]
    return resolve_name(kind) if isinstance(kind, str) else kind
