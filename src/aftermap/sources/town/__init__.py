"""The parts of the generated town, in metres from its south-west corner."""
