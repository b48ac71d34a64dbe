"""What can go wrong, with "try again" kept apart from "will never work"."""


class EarfulError(Exception):
    """A failure whose message is fit to show a user. It never quotes a comment's text."""


class Unusable(EarfulError):
    """This input will never work, however often it is tried. In a stream it becomes a dead letter."""


class Unavailable(EarfulError):
    """Something that Earful depends on is away. The same call may succeed later; it never makes a dead letter."""


class Misconfigured(EarfulError):
    """A setting is missing or wrong, and an operator must change it."""
