"""The trained policy in a live turn: typed features in, typed choices out. It runs on NumPy."""
