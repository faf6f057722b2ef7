"""The settings of each method, apart from the methods so that `--help` need not import JAX.

Floats enter compiled programs as arguments; other settings fix shapes or code, and a change recompiles.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Settings(BaseModel):
    """What every method has."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    turns: int = Field(600_000, ge=0, le=10**9, description="Simulated turns to learn from.")
    guard: bool = Field(True, description="Keep the best checkpoint if the last one is worse than the start.")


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
    half_precision: bool = Field(True, description="Use bfloat16 in passes that need no gradient.")
    warm_up: int = Field(5, ge=0, description="Iterations before the policy first moves.")
    task_weight: float = Field(1.0, ge=0, description="Weight of the hand-made reward.")
    fault_weight: float = Field(0.0, ge=0, description="Cost of an unrequested fact or a missing read-back.")
    turn_cost: float = Field(0.0, ge=0, description="A fixed cost of every turn.")
    cloning_weight: float = Field(0.0, ge=0, description="Weight of a cloning term in the policy's loss.")
    cloning_lean: float = Field(0.0, description="Log-odds by which that term favours saying an act.")

    @model_validator(mode="after")
    def _batches_are_equal(self) -> Self:
        if self.episodes % self.batches:
            raise ValueError(f"batches ({self.batches}) must divide episodes ({self.episodes}).")
        return self


PURE = {"task_weight": 0.0, "fault_weight": 0.0, "turn_cost": 0.0, "cloning_weight": 0.0}
# With nothing else to hold it, a policy that outruns its estimator swings between chatter and silence.
PURE |= {"policy_rate": 5e-4, "estimator_rate": 3e-3, "turns": 400_000}
AS_PRINTED = PURE | {
    "reward": "airl",
    "loss": "means",
    "absorbing": False,
    "shaping_sign": 1.0,
    "encode_action": False,
    "constrain": "policy",
    "multiplier": 0.001,
    "multiplier_rate": 0.0,
    "clip": 0.02,
    "trace_decay": 0.95,
    "policy_rate": 1e-4,
    "value_rate": 1e-4,
    "estimator_rate": 1e-4,
    "anneal": 0.0,
    "guard": False,
}


class AdversarialSettings(PPOSettings):
    """VRB and GDPL, which differ in `bottleneck` alone."""

    recipe: Literal["default", "pure", "printed"] = Field(
        "default", description="pure: the learned reward alone. printed: the paper's own choices."
    )
    task_weight: float = Field(0.0, ge=0, description="Weight of the hand-made reward.")
    fault_weight: float = Field(4.0, ge=0, description="Cost of an unrequested fact or a missing read-back.")
    turn_cost: float = Field(3.0, ge=0, description="A fixed cost of every turn.")
    cloning_weight: float = Field(0.11, ge=0, description="Weight of a cloning term in the policy's loss.")
    cloning_lean: float = Field(1.25, description="Log-odds by which that term favours saying an act.")
    trace_decay: float = Field(0.4, ge=0, le=1, description="Decay of the advantage estimate (lambda).")
    reward: Literal["log", "airl", "constant"] = Field(
        "log", description="A turn earns log D, or f - log pi, or a constant cost with no estimator."
    )
    reward_floor: float = Field(-4.0, le=0, description="The least that log D can be.")
    absorbing: bool = Field(True, description="Charge abandoned and timed-out episodes for turns not taken.")
    loss: Literal["entropy", "means"] = Field(
        "entropy", description="Cross-entropy, or a difference of means."
    )
    shaping_sign: float = Field(-1.0, description="Sign of h(s) in f = g + gamma h(s') - h(s).")
    encode_action: bool = Field(True, description="Let g see the action as well as the state.")
    estimator_width: int = Field(64, ge=1, le=4096, description="Hidden units of g and of h.")
    estimator_rate: float = Field(1e-3, gt=0, description="Learning rate of the reward estimator.")
    estimator_updates: int = Field(2, ge=1, description="Updates of the estimator in an iteration.")
    estimator_batch: int = Field(256, ge=1, le=65536, description="Turns of each kind in such an update.")
    bottleneck: bool = Field(True, description="Pass the estimator's inputs through Gaussian encoders.")
    latent_width: int = Field(32, ge=1, le=4096, description="Size of each encoding.")
    information_limit: float = Field(0.5, ge=0, description="I_c, the bound on the encoders' KL divergence.")
    constrain: Literal["both", "policy"] = Field("both", description="Whose turns that bound is taken over.")
    multiplier: float = Field(0.0, ge=0, description="First value of the bound's multiplier (beta).")
    multiplier_rate: float = Field(1e-3, ge=0, description="Step of the dual ascent on that multiplier.")

    @model_validator(mode="before")
    @classmethod
    def _follow_recipe(cls, given: dict[str, Any]) -> dict[str, Any]:
        recipes: dict[str, Any] = {"pure": PURE, "printed": AS_PRINTED}
        return recipes.get(str(given.get("recipe")), {}) | given


class GDPLSettings(AdversarialSettings):
    bottleneck: bool = Field(False, description="Pass the estimator's inputs through Gaussian encoders.")
