"""Measuring how well text is understood, with logs and with simulated users who speak in words."""
