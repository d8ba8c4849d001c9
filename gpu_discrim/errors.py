"""The errors that users are meant to read."""


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy.

    It is a `ValueError`. The command line prints the message and exits with status 2.
    """


class BackendError(InputError):
    """The backend that was asked for cannot run on this machine."""
