"""VHUS, a simulated user who is learned from logged dialogues."""
