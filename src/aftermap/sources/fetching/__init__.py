"""Building an event folder from public services. Nothing else in `sources` uses the network."""
