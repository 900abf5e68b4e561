"""Predictions in, figures and reports out."""
