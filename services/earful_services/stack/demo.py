"""A few dozen comments for an imaginary airline, sent one at a time so that their routing can be read."""

import asyncio
from importlib.resources import files

import msgspec

from earful.intake.records import article_key
from earful.streaming.publisher import Publisher
from earful.streaming.records import Output
from earful.topics import Topics

DEMO_ORG = "demo"
SECONDS_BETWEEN_COMMENTS = 1.2


async def send_demo(publisher: Publisher) -> None:
    """Ids are fixed, so that a second run adds nothing to the console's queues."""
    topics = Topics.from_settings()
    demo = msgspec.toml.decode((files(__package__) / "demo.toml").read_bytes())
    for article in demo["articles"]:
        value = msgspec.json.encode(article | {"org": DEMO_ORG})
        await publisher.deliver([Output(topics.articles, [article_key(DEMO_ORG, article["id"])], [value])])
    for number, comment in enumerate(demo["comments"], 1):
        comment |= {"org": DEMO_ORG, "id": f"demo-{number}"}
        await publisher.deliver([Output(topics.comments, [comment["id"].encode()], [msgspec.json.encode(comment)])])
        await asyncio.sleep(SECONDS_BETWEEN_COMMENTS)
