"""Training the team: role-conditioned SFT, then GRPO on live episodes."""
