"""GRPO on ALFWorld's training games, which are read from $ALFWORLD_DATA. It needs the extra "llm".

Usage: python grpo_alfworld.py MODEL [STEPS]
"""

import sys

import torch
from trl import GRPOConfig, GRPOTrainer

from tw_envs.llm.trl import rollouts

config = GRPOConfig(
    "runs/alfworld-grpo",
    max_steps=int(sys.argv[2]) if len(sys.argv) > 2 else 500,
    num_generations=8,  # episodes from one start
    per_device_train_batch_size=1,
    gradient_accumulation_steps=8,
    max_completion_length=24,  # tokens of one reply
    use_cpu=not torch.cuda.is_available(),
)
trainer = GRPOTrainer(sys.argv[1], args=config, **rollouts("TW/ALFWorld-v0", context=8192))
trainer.train()
trainer.save_model()
