"""Train a language model to serve a run's customers, with TRL's GRPO.

pip install ".[trl]"
python examples/language_agent.py RUN [MODEL] [STEPS]
"""

import sys

import torch
from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen3_chat_template, supports_tool_calling

from rejoinder.integrations.trl import dataset_rows, environment_factory


def main(run: str, model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", steps: str = "1") -> None:
    tokenizer = AutoTokenizer.from_pretrained(model)
    # SmolLM2's own template has no tools. Qwen's has, and marks its turns in the same way.
    if not supports_tool_calling(tokenizer):
        tokenizer.chat_template = qwen3_chat_template
    # Small enough for a CPU. A model that is to learn needs larger groups, and thousands of tokens.
    settings = GRPOConfig(
        output_dir="language-agent",
        max_steps=int(steps),
        num_generations=2,
        per_device_train_batch_size=2,
        max_completion_length=64,
        chat_template_kwargs={"enable_thinking": False},
        logging_steps=1,
        log_completions=True,
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.cuda.is_available(),
        gradient_checkpointing=False,
    )
    trainer = GRPOTrainer(
        model=model,
        args=settings,
        processing_class=tokenizer,
        train_dataset=Dataset.from_list(dataset_rows(1000)),
        environment_factory=environment_factory(run),
    )
    trainer.train()


if __name__ == "__main__":
    main(*sys.argv[1:])
