"""The settings of each method, apart from the methods so that `--help` need not import JAX.

Floats enter compiled programs as arguments; other settings fix shapes or code, and a change recompiles.
"""

from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

PROMPT_SCALE = 10
"""Lets a policy's single prompt weight move as fast as a layer of weights."""
_PATIENCE = "End early after this many checks without a rise. 0 for never, as when turns are given."
_FORMER_NAMES = {f"judge_{part}": f"discriminator_{part}" for part in ("width", "rate", "batch")}
_FORMER_WAYS = {"overlap": False, "excess_weight": 0.0}


class Settings(BaseModel):
    """What every method has."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    turns: int = Field(600_000, ge=0, le=10**9, description="Simulated turns to learn from.")
    guard: bool = Field(True, description="Keep the best checkpoint if the last one is worse than the start.")
    patience: int = Field(0, ge=0, description=_PATIENCE)

    @model_validator(mode="before")
    @classmethod
    def _read_former_names(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Read the settings of a run of release 0.1, so that it opens, and goes on as it began."""
        former = given.keys() & _FORMER_NAMES.keys() - cls.model_fields.keys()
        given = {_FORMER_NAMES[name] if name in former else name: value for name, value in given.items()}
        if given.pop("half_precision", None) is None:  # its PPO, VRB and GDPL all stored this
            return given
        return {name: value for name, value in _FORMER_WAYS.items() if name in cls.model_fields} | given


class CloningSettings(Settings):
    width: int = Field(128, ge=1, le=4096, description="Units in each of the policy's two hidden layers.")
    cloning_steps: int = Field(1200, ge=0, description="Updates on demonstrations, before anything else.")
    cloning_batch: int = Field(128, ge=1, le=65536, description="Demonstrated turns in a cloning update.")
    cloning_rate: float = Field(2e-3, gt=0, description="Learning rate while cloning; it falls to 0.")


class PPOSettings(CloningSettings):
    episodes: int = Field(256, ge=1, le=65536, description="Episodes that are stepped together.")
    steps: int = Field(16, ge=1, le=4096, description="Turns of each episode in an iteration.")
    epochs: int = Field(1, ge=1, description="Passes over an iteration's turns.")
    batches: int = Field(8, ge=1, description="Updates in a pass; must divide episodes.")
    policy_rate: float = Field(2e-3, gt=0, description="Learning rate of the policy.")
    value_rate: float = Field(2e-3, gt=0, description="Learning rate of the value network.")
    anneal: float = Field(1.0, ge=0, le=1, description="Share by which the policy's rate falls over the run.")
    value_width: int = Field(
        64, ge=1, le=4096, description="Units in each hidden layer of the value network."
    )
    discount: float = Field(0.99, ge=0, le=1, description="Discount of later rewards (gamma).")
    trace_decay: float = Field(0.9, ge=0, le=1, description="Decay of the advantage estimate (lambda).")
    clip: float = Field(0.2, gt=0, description="How far PPO lets a probability ratio move from 1.")
    entropy_weight: float = Field(0.0, ge=0, description="Weight of a bonus for the policy's entropy.")
    overlap: bool = Field(True, description="Play the next rollout on other cores during the updates.")
    warm_up: int = Field(5, ge=0, description="Iterations before the policy first moves.")
    task_weight: float = Field(1.0, ge=0, description="Weight of the hand-made reward.")
    fault_weight: float = Field(
        0.0, ge=0, description="Cost of a needless fact, or a missing answer or echo."
    )
    turn_cost: float = Field(0.0, description="A fixed cost of every turn; below 0, a refund.")
    cloning_weight: float = Field(0.0, ge=0, description="Weight of a cloning term in the policy's loss.")
    cloning_lean: float = Field(0.0, description="Log-odds by which that term favours saying an act.")

    @model_validator(mode="after")
    def _batches_are_equal(self) -> Self:
        if self.episodes % self.batches:
            raise ValueError(f"batches ({self.batches}) must divide episodes ({self.episodes}).")
        return self


PURE: dict[str, Any] = dict.fromkeys(("task_weight", "fault_weight", "turn_cost", "cloning_weight"), 0.0)
PURE |= {"value_rate": 2e-3, "discount": 0.99, "script_guard": False, "recoveries": 0}
# Chosen under the bare rules. With nothing else to hold it, a policy twice as fast outruns its estimator.
PURE |= {"reward": "centred", "absorbing": True, "turns": 300_000, "trace_decay": 0.25, "policy_rate": 2.5e-3}
PURE |= {"cloning_steps": 2000, "cloning_rate": 5e-3, "estimator_rate": 3e-3, "estimator_updates": 4}
_BOTH_PAPERS = PURE | {
    "discriminator": "airl",
    "reward": "airl",
    "loss": "means",
    "absorbing": False,
    "trace_decay": 0.95,
    "policy_rate": 1e-4,
    "value_rate": 1e-4,
    "estimator_rate": 1e-4,
    "anneal": 0.0,
    "guard": False,
    "overlap": False,
}
VRB_AS_PRINTED = _BOTH_PAPERS | {
    "shaping_sign": 1.0,
    "encode_action": False,
    "constrain": "policy",
    "multiplier": 0.001,
    "multiplier_rate": 0.0,
    "excess_weight": 0.0,
    "clip": 0.02,
}
# The commands in the README of its authors' code: 32 iterations of pre-training and 16 of training.
GDPL_AS_PRINTED = _BOTH_PAPERS | {
    "turns": 48 * 1024,
    "episodes": 64,
    "epochs": 5,
    "batches": 32,
    "warm_up": 32,
    "warm_up_factor": 10.0,
    "clip": 0.2,
    "width": 100,
    "value_width": 50,
    "estimator_width": 50,
    "estimator_updates": 32,
    "estimator_batch": 32,
    "weight_limit": 0.02,
}


class AdversarialSettings(PPOSettings):
    """VRB. Unless they are taken as printed, GDPL differs in `bottleneck` alone."""

    recipes: ClassVar[dict[str, dict[str, Any]]] = {"pure": PURE, "printed": VRB_AS_PRINTED}

    recipe: Literal["default", "pure", "printed"] = Field(
        "default", description="pure: the learned reward alone. printed: the paper's own choices."
    )
    script_guard: bool = Field(True, description="Let the script play if it does better than the policy.")
    recoveries: int = Field(
        600, ge=0, le=10**5, description="The script's dialogues whose turns after an error are demonstrated."
    )
    patience: int = Field(3, ge=0, description=_PATIENCE)
    width: int = Field(64, ge=1, le=4096, description="Units in each of the policy's two hidden layers.")
    value_width: int = Field(32, ge=1, le=4096, description="Units in each of the value network's.")
    policy_rate: float = Field(2.5e-3, gt=0, description="Learning rate of the policy.")
    value_rate: float = Field(1e-2, gt=0, description="Learning rate of the value network.")
    clip: float = Field(0.5, gt=0, description="How far PPO lets a probability ratio move from 1.")
    task_weight: float = Field(20.0, ge=0, description="Weight of the hand-made reward.")
    fault_weight: float = Field(
        16.0, ge=0, description="Cost of a needless fact, or a missing answer or echo."
    )
    turn_cost: float = Field(-2.0, description="A fixed cost of every turn; below 0, a refund.")
    discount: float = Field(1.0, ge=0, le=1, description="Discount of later rewards (gamma).")
    cloning_weight: float = Field(0.002, ge=0, description="Weight of a cloning term in the policy's loss.")
    cloning_lean: float = Field(1.25, description="Log-odds by which that term favours saying an act.")
    trace_decay: float = Field(0.6, ge=0, le=1, description="Decay of the advantage estimate (lambda).")
    discriminator: Literal["sigmoid", "airl"] = Field(
        "sigmoid", description="D is sigmoid(f), or the papers' exp f / (exp f + pi)."
    )
    reward: Literal["log", "centred", "airl", "constant"] = Field(
        "log", description="A turn earns log D, log 2D, f - log pi, or a constant cost with no estimator."
    )
    reward_floor: float = Field(-4.0, le=0, description="The least that log D can be.")
    absorbing: bool = Field(False, description="Charge abandoned and timed-out episodes for turns not taken.")
    loss: Literal["entropy", "means"] = Field(
        "entropy", description="Cross-entropy, or a difference of means."
    )
    shaping_sign: float = Field(-1.0, description="Sign of h(s) in f = g + gamma h(s') - h(s).")
    encode_action: bool = Field(True, description="Let g see the action as well as the state.")
    estimator_width: int = Field(64, ge=1, le=4096, description="Hidden units of g and of h.")
    estimator_rate: float = Field(1e-3, gt=0, description="Learning rate of the reward estimator.")
    estimator_updates: int = Field(2, ge=1, description="Updates of the estimator in an iteration.")
    estimator_batch: int = Field(256, ge=1, le=65536, description="Turns of each kind in such an update.")
    warm_up_factor: float = Field(1.0, gt=0, description="Factor on the estimator's rate during the warm-up.")
    weight_limit: float = Field(0.0, ge=0, description="Clip the estimator's weights to this; 0 for never.")
    bottleneck: bool = Field(True, description="Pass the estimator's inputs through Gaussian encoders.")
    latent_width: int = Field(32, ge=1, le=4096, description="Size of each encoding.")
    information_limit: float = Field(0.5, ge=0, description="I_c, the bound on the encoders' KL divergence.")
    constrain: Literal["both", "policy"] = Field("both", description="Whose turns that bound is taken over.")
    multiplier: float = Field(0.0, ge=0, description="First value of the bound's multiplier (beta).")
    multiplier_rate: float = Field(0.04, ge=0, description="Step of the dual ascent on that multiplier.")
    excess_weight: float = Field(0.2, ge=0, description="What each nat over the bound adds to it at once.")

    @model_validator(mode="before")
    @classmethod
    def _follow_recipe(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = cls.recipes.get(str(given.get("recipe")), {}) | given
        return {"patience": 0} | given if "turns" in given else given


class GDPLSettings(AdversarialSettings):
    recipes = AdversarialSettings.recipes | {"printed": GDPL_AS_PRINTED}

    bottleneck: bool = Field(False, description="Pass the estimator's inputs through Gaussian encoders.")
