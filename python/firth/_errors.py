"""The exceptions, and the statuses of firth.h that they stand for."""


class Error(Exception):
    """The base of Firth's exceptions."""


class InputError(Error, ValueError):
    """A fault in a model, a source or an array."""


class UnsupportedError(Error, NotImplementedError):
    """Valid input that Firth does not take."""


class ResourceError(Error):
    """Memory ran out, or a file, a library or the C compiler failed."""


class InternalError(Error):
    """A bug in Firth."""


def from_status(status: int, message: str) -> Error:
    kinds = InputError, UnsupportedError, ResourceError, ResourceError, InternalError
    return kinds[status - 1](message.removeprefix("error: "))
