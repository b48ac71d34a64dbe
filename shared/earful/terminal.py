"""Values as text that is safe to print on a terminal."""

from collections.abc import Mapping


def printable(text: str) -> str:
    """Text on one line, with nothing in it that a terminal would act on."""
    return "".join(character if character.isprintable() else "\ufffd" for character in " ".join(text.split()))


def shown(value: object) -> str:
    """A table's cell."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}"
        case list() | tuple():
            return ", ".join(map(shown, value))
        case Mapping():
            return ", ".join(f"{shown(name)} {shown(its)}" for name, its in value.items())
    return printable(str(value))
