"""The one exception that reaches users as a message instead of a traceback."""


class DeepaccError(Exception):
    """Bad input or a missing part. The message is one line that names the cause."""
