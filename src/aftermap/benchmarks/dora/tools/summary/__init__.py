"""`model.summarize`: its model, the digests that the model reads, and its prompt."""
