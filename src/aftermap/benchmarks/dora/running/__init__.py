"""Running an agent on the tasks of a release."""
