"""The planner that needs no model: words, then terms, then a query, then a plan, then sentences."""
