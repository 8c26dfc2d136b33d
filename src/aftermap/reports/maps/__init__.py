"""One renderer, and the themes that describe maps to it."""
