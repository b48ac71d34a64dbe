"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "organisations",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("name", sa.String(64), nullable=False, unique=True),
        sa.Column("keyring", sa.LargeBinary, nullable=False),
        sa.Column("erased_at", sa.Double, nullable=False),
        sa.Column("next_number", sa.BigInteger, nullable=False),
        sa.Column("labelled", sa.BigInteger, nullable=False),
        sa.Column("label_changes", sa.BigInteger, nullable=False),
        sa.Column("trained_changes", sa.BigInteger, nullable=False),
        sa.Column("erased_changes", sa.BigInteger, nullable=False),
        sa.Column("first_labelled_at", sa.Double, nullable=False),
        sa.Column("last_labelled_at", sa.Double, nullable=False),
        sa.Column("jobs_asked", sa.Integer, nullable=False),
        sa.Column("jobs_done", sa.Integer, nullable=False),
        sa.Column("asked_method", sa.String(16)),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("trainer", sa.String(32)),
        sa.Column("trained_at", sa.Double, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("outcome", sa.String(16)),
        sa.Column("explanation", sa.LargeBinary),
        sa.Column("recipe", sa.String(64)),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.Column("active_version", sa.Integer),
        sa.Column("pinned", sa.Boolean, nullable=False),
    )
    op.create_table(
        "trainers",
        sa.Column("trainer", sa.String(32), primary_key=True),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
    op.create_table(
        "comments",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("stored_at", sa.Double, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_index("comments_by_key", "comments", ["org", "key"])
    op.create_table(
        "index_pages",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("name", sa.LargeBinary, primary_key=True),
        sa.Column("page", sa.BigInteger, primary_key=True),
        sa.Column("lowest", sa.BigInteger, nullable=False),
        sa.Column("highest", sa.BigInteger, nullable=False),
        sa.Column("cells", sa.LargeBinary, nullable=False),
    )
    op.create_index("index_pages_by_page", "index_pages", ["org", "page"])
    op.create_table(
        "labels",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        sa.Column("account", sa.LargeBinary),
        sa.Column("stored_at", sa.Double, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_index("labels_by_age", "labels", ["org", "stored_at"])
    op.create_table(
        "moves",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("revision", sa.Integer, primary_key=True),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("claimed_at", sa.Double, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "recommendations",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("stored_at", sa.Double, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_index("recommendations_by_age", "recommendations", ["org", "stored_at"])
    op.create_table(
        "erasures",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("erased_at", sa.Double, nullable=False),
    )
    op.create_table(
        "bundles",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("stored_at", sa.Double, nullable=False),
        sa.Column("activated_at", sa.Double),
        sa.Column("retired_at", sa.Double),
        sa.Column("signature_version", sa.Integer, nullable=False),
        sa.Column("label_changes", sa.BigInteger, nullable=False),
        sa.Column("recipe", sa.String(64)),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("record", sa.LargeBinary, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "bundle_parts",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("digest", sa.String(128), primary_key=True),
    )
    op.create_table(
        "shared_parts",
        sa.Column("org", sa.Integer, primary_key=True),
        sa.Column("digest", sa.String(128), primary_key=True),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("stored_at", sa.Double, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Encrypted bytes do not compress, and trying takes longer than writing them.
        op.execute("ALTER TABLE index_pages ALTER cells SET STORAGE EXTERNAL")
        for table in ("comments", "labels", "moves", "recommendations", "bundles", "shared_parts"):
            op.execute(f"ALTER TABLE {table} ALTER sealed SET STORAGE EXTERNAL")
