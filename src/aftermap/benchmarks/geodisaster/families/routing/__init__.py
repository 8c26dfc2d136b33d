"""Routes that come packaged with a sample: audited, ranked and drawn, but never searched for."""
