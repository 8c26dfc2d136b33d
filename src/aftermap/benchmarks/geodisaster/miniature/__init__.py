"""A miniature release in the published layout, with all 43 question types."""
