"""Learning for any environment: the protocol, networks, rollouts, rewards and methods."""
