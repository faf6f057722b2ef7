"""A task as an environment for TRL's GRPOTrainer. See docs/llm-agents.md. Nothing here imports TRL."""

from collections.abc import Callable
from inspect import Parameter, Signature
from os import PathLike
from typing import Any

from rejoinder.english.prompts import OPENING
from rejoinder.talk.tools.definitions import Tool
from rejoinder.training.outside.environment import Episode, ToolEnvironment


class _Rollout:
    """TRL makes one for each rollout, and offers the model its other public methods as tools."""

    environment: ToolEnvironment
    episode: Episode

    def reset(self, episode: int, **_: Any) -> str:
        """TRL passes a row of the dataset, so that a group's rollouts meet the same customer."""
        self.episode = self.environment.episode(episode)
        return OPENING.format(instructions=self.environment.instructions, text=self.episode.opening)

    def get_reward(self) -> float:
        return self.episode.reward()


def environment_factory(run: str | PathLike[str], **options: Any) -> type[_Rollout]:
    """GRPOTrainer's argument of this name. `options` are those of `ToolEnvironment`."""
    environment = ToolEnvironment(run, **options)
    methods = {tool.name: _method(tool) for tool in environment.tools}
    return type("Rejoinder", (_Rollout,), {"environment": environment, **methods})


def dataset_rows(count: int) -> list[dict[str, Any]]:
    """For `Dataset.from_list`. `reset` fills each prompt."""
    return [{"prompt": [{"role": "user", "content": ""}], "episode": number} for number in range(count)]


def learned_reward(environments: list[_Rollout], **_: Any) -> list[float | None]:
    """For `reward_funcs`: the mean learned score of a rollout's turns, or None if it had none."""
    by_turn = environments[0].environment.turn_rewards([each.episode for each in environments])
    return [sum(scores) / len(scores) if scores else None for scores in by_turn]


def _method(tool: Tool) -> Callable[..., str]:
    """Transformers draws a tool's schema from its signature and its docstring."""

    def method(self: _Rollout, **arguments: Any) -> str:
        return self.episode.call(tool.name, arguments)

    parameters = [Parameter("self", Parameter.POSITIONAL_ONLY)]
    for each in tool.parameters:
        default = Parameter.empty if each.required else None
        parameters.append(Parameter(each.name, Parameter.KEYWORD_ONLY, default=default, annotation=each.type))
    described = [f"    {each.name}: {' '.join(each.description.split())}" for each in tool.parameters]
    method.__name__, method.__doc__ = tool.name, "\n".join([tool.description, "", "Args:", *described])
    method.__annotations__ = {each.name: each.type for each in tool.parameters}
    method.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return method
