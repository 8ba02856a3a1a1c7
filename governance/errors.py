"""Errors, classified by what the caller should do."""


class CountersignError(Exception):
    """A failure whose message tells the operator the cause. Shown without a traceback."""


class ConfigError(CountersignError):
    """fleet.yaml, .env or the environment is wrong."""


class Retryable(CountersignError):
    """The attempt failed and another may succeed. It counts against the job's attempts."""

    def __init__(self, message: str, after_seconds: float = 0) -> None:
        super().__init__(message)
        self.after_seconds = after_seconds


class NotYet(CountersignError):
    """The job cannot start yet. It waits without using up an attempt."""

    def __init__(self, message: str, after_seconds: float) -> None:
        super().__init__(message)
        self.after_seconds = after_seconds


class BadRequest(CountersignError):
    """An agent's request is refused, and nothing of it is stored."""


class NotFound(BadRequest):
    pass


class Conflict(BadRequest):
    pass


class Frozen(BadRequest):
    """The operator has frozen the agent."""


class TooLarge(BadRequest):
    pass


class TooMany(BadRequest):
    pass


class LedgerUnreachable(Exception):
    """The ledger cannot be used for now. No CountersignError, so that it never passes for a verdict."""


class LedgerDamaged(LedgerUnreachable):
    """The ledger is corrupt, empty or gone, and only a restore helps."""


class CannotOpenLedger(CountersignError):
    """What either of those becomes where a process opens the ledger."""

    def __init__(self, message: str, *, is_damage: bool = False) -> None:
        super().__init__(message)
        self.is_damage = is_damage
