"""Speed and memory, measured beside ConvLab-3 in one run. See docs/speed.md."""
