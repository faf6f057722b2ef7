"""Rejoinder learns what an agent should say next."""

from importlib import import_module
from typing import Any

from rejoinder.errors import RejoinderError

# Public names load on first use, so that importing the package does not import JAX.
_HOMES = {
    "train": "rejoinder.training.policy.dialogue",
    "evaluate": "rejoinder.training.evaluation.policies",
    "evaluate_agent": "rejoinder.training.outside.evaluation",
    "evaluate_model": "rejoinder.training.outside.model_agent",
    "evaluate_human": "rejoinder.training.evaluation.policies",
    "evaluate_with_convlab": "rejoinder.integrations.convlab_judge",
    "study": "rejoinder.experiments.study.running",
    "report": "rejoinder.experiments.report.writing",
    "Agent": "rejoinder.agent.agent",
    "ToolEnvironment": "rejoinder.training.outside.environment",
    "Booking": "rejoinder.agent.booking",
    "Refusal": "rejoinder.agent.booking",
    "TextAgent": "rejoinder.talk.chat",
    "serve": "rejoinder.web.server",
    "load_task": "rejoinder.tasks.loading",
    "new_task": "rejoinder.tasks.schema.drafting",
    "check_task": "rejoinder.training.evaluation.checking",
    "score": "rejoinder.training.evaluation.reward",
    "score_vhus": "rejoinder.dialogue.users.vhus.training",
    "register_method": "rejoinder.learn.methods",
    "register_user": "rejoinder.dialogue.users",
    "train_detective": "rejoinder.training.story.training",
    "evaluate_detective": "rejoinder.training.story.training",
    "benchmark": "rejoinder.experiments.benchmark.headline",
    "export_story": "rejoinder.training.story.export",
    "run_paper": "rejoinder.experiments.story.paper",
    "Interrogation": "rejoinder.runs.story",
}

__all__ = ["RejoinderError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rejoinder' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
