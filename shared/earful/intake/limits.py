"""How much Earful takes."""

from typing import Final

# With its id, decisions and reasons, the routed event still fits Kafka's default record of 1 MiB.
MAX_COMMENT_BYTES: Final = 900_000
MAX_ARTICLE_BYTES: Final = 900_000
# A record or row as it is sent, before its unread parts are dropped.
MAX_RECORD_BYTES: Final = 4 * 2**20
# A mail with its attachments, or a workbook as it is stored.
MAX_DOCUMENT_BYTES: Final = 64 * 2**20
MAX_WORKBOOK_BYTES: Final = 512 * 2**20
# One JSON document, which unlike JSON Lines is held whole.
MAX_JSON_BYTES: Final = 256 * 2**20
MAX_DEPTH: Final = 16
MAX_ID_CHARACTERS: Final = 255
MAX_LABEL_CHARACTERS: Final = 200
MAX_LABELS: Final = 200
