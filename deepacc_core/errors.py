"""The one exception that reaches users as a message instead of a traceback."""


class DeepaccError(Exception):
    """Bad input or a missing part. The message is one line that names the cause."""


def describe_error(error: BaseException) -> str:
    """One line about an error, for a user."""
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, ModuleNotFoundError):
        return f"this needs {error.name}, which is not installed; `deepacc check` lists the parts"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    kind = "" if isinstance(error, DeepaccError | OSError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).splitlines())
