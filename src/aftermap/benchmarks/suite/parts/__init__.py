"""The parts that questions are made of. Every part declared in this folder is found by itself."""
