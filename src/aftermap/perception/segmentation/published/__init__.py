"""The networks of DORA's checkpoints, put together from library parts. Each module here imports torch.

Each network's `adopt` turns the published tensor names into its own.
"""
