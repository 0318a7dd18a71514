"""The exceptions, and the statuses of firth/status.h that they stand for."""

import inspect
import warnings
from typing import Any

Outcome = tuple[int, str]  # a status, and its message

LEFT_OVER = 6


class Error(Exception):
    """The base of Firth's exceptions."""

    results: Any = None  # what a network gave before it failed, as the call would have returned it


class LeftOverWarning(UserWarning):
    """A network has finished with whole results, but without using all of its tokens."""

    results: Any = None  # for where warnings are raised as errors


class HostOnlyWarning(UserWarning):
    """Work that was meant for a GPU runs on the processor instead."""


class InputError(Error, ValueError):
    """A fault in a model, a source or an array."""


class UnsupportedError(Error, NotImplementedError):
    """Valid input that Firth does not take."""


class ResourceError(Error):
    """Memory ran out, or a file, a library or the C compiler failed."""


class CancelledError(Error):
    """A run was stopped by its `RunOptions`."""


class InternalError(Error):
    """A bug in Firth."""


def from_status(status: int, message: str) -> Error:
    kinds = {
        2: UnsupportedError,
        3: ResourceError,
        4: ResourceError,
        5: InternalError,
        8: CancelledError,
    }
    return kinds.get(status, InputError)(message.removeprefix("error: "))


def warn_of_host(message: str) -> None:
    """At the first line outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, HostOnlyWarning, level)


def report(status: int, message: str, results: Any, stacklevel: int) -> None:
    """Warns or raises, as the status of a network asks."""
    if status == LEFT_OVER:
        warning = LeftOverWarning(message.replace("error: ", "", 1))
        warning.results = results
        warnings.warn(warning, stacklevel=stacklevel)
    elif status:
        error = from_status(status, message)
        error.results = results
        raise error
