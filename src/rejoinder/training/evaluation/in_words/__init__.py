"""How well a run does in words, judged by held-out written messages that are filled with its own values."""
