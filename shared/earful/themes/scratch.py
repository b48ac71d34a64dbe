"""A database that lasts for one command, so that comments from files are counted by the same code as stored ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice

from earful.database.archive import store_comments
from earful.database.connection import Database
from earful.database.schema import metadata
from earful.encryption import MasterKeys, new_key
from earful.events import Routed
from earful.organisations import Organisation

# Each batch writes the index's last page again.
BATCH_COMMENTS = 8192


@contextmanager
def holding(batches: Iterable[list[Routed]]) -> Iterator[Database]:
    """A comment that comes twice counts once, at its latest revision."""
    # With an empty name, SQLite keeps a file that nothing else can open and that goes with the process.
    with closing(Database("sqlite:///file:?uri=true", MasterKeys(new_key()))) as database:
        metadata.create_all(database.engine)
        every = chain.from_iterable(batches)
        while batch := list(islice(every, BATCH_COMMENTS)):
            by_org: dict[str, list[Routed]] = defaultdict(list)
            for routed in batch:
                by_org[routed.org].append(routed)
            database.write_each(by_org, lambda scope, its: store_comments(scope, its, Organisation()))
        yield database
