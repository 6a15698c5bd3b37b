"""Why an act was not done. The page, the API and the command line each render these their own way."""


class Refused(Exception):
    """The request cannot be done as asked. Nothing was changed."""

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class NotFound(Refused):
    pass


class Forbidden(Refused):
    """This person's role does not allow it."""


class Conflict(Refused):
    """Somebody else acted first."""
