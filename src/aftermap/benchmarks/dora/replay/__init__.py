"""Running gold trajectories through our tools, and comparing what they observe with the record."""
