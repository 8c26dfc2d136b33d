"""Planning a response: needs, supplies, shelters, repairs and sites."""
