"""The three ways in which work stops short."""

USAGE_STATUS = 4


class SddError(Exception):
    """A cause and, where there is one, the next step."""

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(f"{cause} {next_step}".strip())
        self.cause = cause
        self.next_step = next_step


class UsageError(SddError):
    """A bad contract, option or repository. Nothing is judged, and the exit status is 4."""


class NotRun(SddError):
    """Something that a check needs is missing or broken, through no shown fault of the candidate."""


class CandidateFailed(SddError):
    """The candidate's code crashed, timed out or exited with a failing status."""

    def __init__(self, cause: str, output: str = "") -> None:
        super().__init__(cause)
        self.output = output
