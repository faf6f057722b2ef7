"""The simulated dialogue: a turn, its understanding errors, its bookings and its scores."""
