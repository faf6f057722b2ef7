"""The register of learning methods. A method's module, and JAX with it, loads on first use."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, get_type_hints

from rejoinder.errors import RejoinderError, unknown, validated
from rejoinder.imports import import_class
from rejoinder.learn import baseline_settings, settings
from rejoinder.learn.settings import Settings

if TYPE_CHECKING:
    from rejoinder.learn.method import Method

METHODS: dict[str, tuple["str | type[Method]", type[Settings]]] = {
    "vrb": (f"{__name__}.adversarial:Adversarial", settings.AdversarialSettings),
    "gdpl": (f"{__name__}.adversarial:Adversarial", settings.GDPLSettings),
    "ppo": (f"{__name__}.ppo:PPO", settings.PPOSettings),
    "bc": (f"{__name__}.cloning:Cloning", settings.CloningSettings),
    "acer": (f"{__name__}.acer:ACER", baseline_settings.ACERSettings),
    "aldm": (f"{__name__}.aldm:ALDM", baseline_settings.ALDMSettings),
    "gp-mbcm": (f"{__name__}.committee:Committee", baseline_settings.CommitteeSettings),
}


def register_method(name: str, method: "type[Method]", settings: type[Settings]) -> None:
    """Make `method` available to training and studies under `name`."""
    METHODS[name] = method, settings


def is_shipped(name: str) -> bool:
    """Whether it is one of our methods, and no class of one's own has taken its name."""
    return name in METHODS and isinstance(METHODS[name][0], str)


def settings_for(name: str, given: Mapping[str, Any]) -> Settings:
    """The method's default settings, overridden by `given`."""
    return validated(method_entry(name)[1], dict(given), f"settings of {name}")


def make_method(name: str, given: Mapping[str, Any]) -> "Method":
    kind = method_entry(name)[0]
    return (resolve_name(kind) if isinstance(kind, str) else kind)(settings_for(name, given))


def method_entry(name: str) -> tuple["str | type[Method]", type[Settings]]:
    """A registered method, or the one at `module:Class`, whose `settings` field names its settings class."""
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise RejoinderError(f"{unknown('method', name, METHODS)} One of your own is named as module:Class.")
    from rejoinder.learn.method import Method

    method = import_class("method", name, Method)  # type: ignore[type-abstract]
    if missing := sorted(method.__abstractmethods__):
        raise RejoinderError(f"method {name!r} does not define {', '.join(missing)}.")
    return method, get_type_hints(method)["settings"]
