"""The errors that users are meant to read."""


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class BackendError(InputError):
    """The backend that was asked for cannot run on this machine."""
