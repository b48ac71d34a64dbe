"""Where the stack reports: standard error, with no text taken for markup."""

from rich.console import Console

terminal = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
