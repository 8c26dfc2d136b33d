"""Conversations and training rows, in the released formats."""
