"""GRPO: sampled episodes with real tools, their rewards, and the update that follows from them."""
