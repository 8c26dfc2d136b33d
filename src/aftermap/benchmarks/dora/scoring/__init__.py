"""The published evaluator, and a strict score beside it."""
