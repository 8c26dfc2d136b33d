"""The protocol of a trained team: a few hundred tokens an episode, with the tools in the grammar alone."""
