"""How many articles a case may be offered. Commands read this without loading the ranker."""

from typing import Annotated, Final

from msgspec import Meta

DEFAULT_TOP: Final = 3
MAX_TOP: Final = 100

Top = Annotated[int, Meta(ge=1, le=MAX_TOP)]
