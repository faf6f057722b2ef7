"""The conventions of MultiWOZ: four strings, booking without a yes, and row numbers as references."""
