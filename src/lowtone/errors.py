"""Errors meant for users."""


class LowtoneError(Exception):
    """Bad input. The message names the cause and the remedy; the command exits with status 2."""


class AudioError(LowtoneError):
    """One recording cannot be used. The message gives the cause but not the path."""
