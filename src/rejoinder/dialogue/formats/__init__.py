"""Acts as strings, as JSON and as arrays."""
