"""Decoding and signal analysis: arrays in and out."""
