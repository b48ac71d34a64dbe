"""The tables. A `key` is the keyed hash of a comment's id, a `digest` that of its text; `sealed` is encrypted.

Times are seconds since 1970. A change here needs a migration in `migrations/versions`.
"""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, String, Table

metadata = MetaData()

# What an organisation's `explanation` is sealed with, as a row's `sealed` is with its `key`.
EXPLANATION = b"explanation"

organisations = Table(
    "organisations",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("name", String(64), nullable=False, unique=True),
    Column("keyring", LargeBinary, nullable=False),
    Column("erased_at", Double, nullable=False, default=0),
    Column("next_number", BigInteger, nullable=False, default=0),
    Column("labelled", BigInteger, nullable=False, default=0),
    # Counts of changes to labels: in all, when the last job began, and when labels were last erased.
    Column("label_changes", BigInteger, nullable=False, default=0),
    Column("trained_changes", BigInteger, nullable=False, default=0),
    Column("erased_changes", BigInteger, nullable=False, default=0),
    # When the first and the last of the labels that no job has seen came.
    Column("first_labelled_at", Double, nullable=False, default=0),
    Column("last_labelled_at", Double, nullable=False, default=0),
    # A job is owed while `jobs_done` is behind `jobs_asked`.
    Column("jobs_asked", Integer, nullable=False, default=0),
    Column("jobs_done", Integer, nullable=False, default=0),
    Column("asked_method", String(16)),
    Column("queued_at", Double, nullable=False, default=0),
    Column("trainer", String(32)),
    Column("trained_at", Double, nullable=False, default=0),
    Column("failures", Integer, nullable=False, default=0),
    Column("outcome", String(16)),
    Column("explanation", LargeBinary),
    Column("recipe", String(64)),
    Column("last_version", Integer, nullable=False, default=0),
    Column("active_version", Integer),
    Column("pinned", Boolean, nullable=False, default=False),
)

trainers = Table(
    "trainers",
    metadata,
    Column("trainer", String(32), primary_key=True),
    Column("seen_at", Double, nullable=False),
)

comments = Table(
    "comments",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("key", LargeBinary, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("stored_at", Double, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Index("comments_by_key", "org", "key"),
)

index_pages = Table(
    "index_pages",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("name", LargeBinary, primary_key=True),
    Column("page", BigInteger, primary_key=True),
    Column("lowest", BigInteger, nullable=False),
    Column("highest", BigInteger, nullable=False),
    Column("cells", LargeBinary, nullable=False),
    Index("index_pages_by_page", "org", "page"),
)

labels = Table(
    "labels",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("account", LargeBinary),
    Column("stored_at", Double, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Index("labels_by_age", "org", "stored_at"),
)

# Revisions that feedback made, until Kafka has them.
moves = Table(
    "moves",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("key", LargeBinary, nullable=False),
    Column("claimed_at", Double, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

recommendations = Table(
    "recommendations",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("stored_at", Double, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Index("recommendations_by_age", "org", "stored_at"),
)

erasures = Table(
    "erasures",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("erased_at", Double, nullable=False),
)

bundles = Table(
    "bundles",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("key", LargeBinary, nullable=False),
    Column("stored_at", Double, nullable=False),
    Column("activated_at", Double),
    Column("retired_at", Double),
    Column("signature_version", Integer, nullable=False),
    Column("label_changes", BigInteger, nullable=False),
    Column("recipe", String(64)),
    Column("size", Integer, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

bundle_parts = Table(
    "bundle_parts",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("digest", String(128), primary_key=True),
)

# Parts that hold no organisation's data are stored once, under the global organisation's keys.
shared_parts = Table(
    "shared_parts",
    metadata,
    Column("org", Integer, primary_key=True),
    Column("digest", String(128), primary_key=True),
    Column("key", LargeBinary, nullable=False),
    Column("stored_at", Double, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)
