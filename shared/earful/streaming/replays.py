"""Reading dead letters and sending them back. A topic of its own remembers which have been replayed."""

from collections.abc import AsyncIterator, Sequence

from earful.streaming.dead_letters import DeadLetter
from earful.streaming.provisioning import replays_topic
from earful.streaming.publisher import Publisher
from earful.streaming.reader import Reader
from earful.streaming.records import Output
from earful.topics import Topics


class DeadLetters:
    def __init__(self, publisher: Publisher) -> None:
        self.replayed: set[str] = set()
        self._publisher = publisher
        self._topics = Topics.from_settings()

    async def read(self, stage: str | None = None, replayed_too: bool = False) -> AsyncIterator[list[DeadLetter]]:
        """Each letter once, oldest first. Those that arrive meanwhile are left out, so a replay cannot chase itself."""
        async for records in Reader(self._publisher, replays_topic(self._topics)).read():
            self.replayed.update(record.key.decode(errors="replace") for record in records if record.key)
        seen = set() if replayed_too else set(self.replayed)
        async for records in Reader(self._publisher, self._topics.dead_letters).read():
            letters = {
                letter.letter: letter
                for letter in filter(None, map(DeadLetter.of, records))
                if letter.letter not in seen and stage in (None, letter.stage)
            }
            seen.update(letters)
            yield list(letters.values())

    async def replay(self, letters: Sequence[DeadLetter]) -> dict[str, str]:
        """Gives the reason for each letter that was not replayed. A letter is marked only once Kafka has it again."""
        reasons = {letter.letter: reason for letter in letters if (reason := self._obstacle(letter))}
        outputs = {letter.letter: letter.replayed() for letter in letters if letter.letter not in reasons}
        # A refusal carries the very list of headers that was sent, which tells its letter.
        letter_of = {id(output.headers[0]): letter for letter, output in outputs.items() if output.headers}
        async with self._publisher.deadline():
            for refusal in await self._publisher.deliver(outputs.values()):
                reasons[letter_of[id(refusal.headers)]] = refusal.reason
        marks = [letter.encode() for letter in outputs if letter not in reasons]
        await self._publisher.publish([Output(replays_topic(self._topics), marks, [b""] * len(marks))])
        return reasons

    def _obstacle(self, letter: DeadLetter) -> str | None:
        if not letter.topic.startswith(f"{self._topics.prefix}."):
            return "it is from another installation's topic"
        if letter.record.value is None:
            return "it has no content"
        return None
