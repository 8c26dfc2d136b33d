"""The models behind the `seg.*` tools: the published checkpoints, or substitutes for them."""
