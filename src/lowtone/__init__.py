"""Detect depression from speech. Research software, not a diagnosis."""

__version__ = "0.1.0"
