"""The learners' settings for stories, all given, so that defaults tuned for dialogues do not apply."""

from typing import Any

from rejoinder.story.schema import Case

IMITATORS = ("vrb", "gdpl", "bc")
METHODS = ("ppo", *IMITATORS)

_CLONING = {
    "turns": 0,
    "guard": True,
    "patience": 0,
    "width": 64,
    "cloning_steps": 1500,
    "cloning_batch": 128,
    "cloning_rate": 3e-3,
}
_PPO = _CLONING | {
    "episodes": 64,
    "steps": 32,
    "epochs": 2,
    "batches": 4,
    "policy_rate": 2e-3,
    "value_rate": 3e-3,
    "anneal": 1.0,
    "value_width": 64,
    "discount": 0.99,
    "trace_decay": 0.92,
    "clip": 0.2,
    "entropy_weight": 0.03,
    "warm_up": 2,
    "task_weight": 1.0,
    "fault_weight": 0.0,
    "turn_cost": 0.0,
    "overlap": False,
    "cloning_weight": 0.0,
    "cloning_lean": 0.0,
}
_MYSTERY = {"policy_rate": 3e-3, "entropy_weight": 0.02, "trace_decay": 0.75}
"""The mask leaves few moves to try, and leads pay at once."""
_ADVERSARIAL = _PPO | {
    "turns": 200_000,
    "policy_rate": 3e-4,
    "entropy_weight": 0.0,
    "warm_up": 10,
    "task_weight": 0.0,
    "cloning_weight": 0.5,
    "script_guard": False,
    "recoveries": 0,
    "reward": "log",
    "reward_floor": -4.0,
    "absorbing": True,
    "loss": "entropy",
    "discriminator": "sigmoid",
    "warm_up_factor": 1.0,
    "weight_limit": 0.0,
    "excess_weight": 0.0,
    "shaping_sign": -1.0,
    "encode_action": True,
    "estimator_width": 64,
    "estimator_rate": 1e-3,
    "estimator_updates": 4,
    "estimator_batch": 256,
    "latent_width": 16,
    "information_limit": 0.5,
    "constrain": "both",
    "multiplier": 0.0,
    "multiplier_rate": 1e-3,
}


def story_settings(method: str, case: Case) -> dict[str, Any]:
    if method != "ppo":
        return dict(_CLONING if method == "bc" else _ADVERSARIAL)
    if case.culprits:
        return _PPO | _MYSTERY | {"turns": 300_000 * min(len(case.suspects), 8)}
    return _PPO | {"turns": 500_000 * min(len(case.suspects), 5)}
