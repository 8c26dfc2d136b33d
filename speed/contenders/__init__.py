"""The scripts that speed/at_scale.py times. Each is run by its path, and prints one JSON document."""
