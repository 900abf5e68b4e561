"""Losses, views, samplers and training loops."""
