"""The project's own help centres, set out in the many shapes that the global ranker must cope with."""

import random
import tomllib
import zlib
from collections.abc import Iterator
from importlib.resources import files
from itertools import groupby
from typing import Final, NamedTuple

from earful.events import GLOBAL_ORG, Article, Comment
from earful.recommending.lessons import Lesson

SMALL_SIZES: Final = (1, 2, 3, 5, 5, 5, 8, 12)
UNANSWERED_SHARE: Final = 0.25
SECTIONS_A_PAGE: Final = 4
MAX_RAMBLES: Final = 8


class Centre(NamedTuple):
    """A knowledge base, and cases put to it."""

    articles: list[Article]
    lessons: list[Lesson]


def sources() -> dict[str, bytes]:
    folder = files("earful") / "starter" / "help"
    return {file.name: file.read_bytes() for file in sorted(folder.iterdir(), key=lambda file: file.name)}


def centres() -> list[Centre]:
    """As they were written."""
    return [_centre(source.decode()) for source in sources().values()]


def reshaped(written: list[Centre]) -> Iterator[Centre]:
    """Each centre whole, as long pages, as a few of its articles and with rambling cases, then all of them as one."""
    chance = random.Random(0)
    rambles = (files("earful") / "starter" / "rambles.txt").read_text(encoding="utf-8").splitlines()[1:]
    for centre in written:
        yield centre
        yield _as_pages(centre)
        strays = [lesson for other in written if other is not centre for lesson in other.lessons]
        for size in SMALL_SIZES:
            yield _cut_down(centre, size, strays, chance)
        for plain in (centre, _cut_down(centre, 2, strays, chance), _cut_down(centre, 6, strays, chance)):
            yield _rambling(plain, rambles, chance)
    yield Centre(
        [article for centre in written for article in centre.articles],
        [lesson for centre in written for lesson in centre.lessons],
    )


def _lesson(text: str, answer: str | None) -> Lesson:
    return Lesson(Comment(text), frozenset([answer] if answer else []), frozenset(), answer is not None)


def _centre(source: str) -> Centre:
    guides = tomllib.loads(source)
    centre = Centre([], [_lesson(text, None) for text in guides.pop("unanswered")])
    for guide, articles in guides.items():
        for name, article in articles.items():
            # Most ids say nothing of an article's subject, and a few say as much as its title.
            number = zlib.crc32(article["body"].encode())
            article_id = f"{guide}/{name}-{number}" if number % 3 == 0 else f"{guide}/{number}"
            centre.articles.append(Article(GLOBAL_ORG, article_id, article["title"], article["body"]))
            centre.lessons.extend(_lesson(text, article_id) for text in article["cases"])
    return centre


def _cut_down(centre: Centre, size: int, strays: list[Lesson], chance: random.Random) -> Centre:
    articles = chance.sample(centre.articles, size)
    kept = {article.id for article in articles}
    answered = [lesson for lesson in centre.lessons if lesson.helped & kept]
    others = [lesson for lesson in centre.lessons if not lesson.helped & kept] + chance.sample(strays, 20)
    unanswered = chance.sample(others, round(len(answered) * UNANSWERED_SHARE / (1 - UNANSWERED_SHARE)))
    return Centre(articles, answered + [_lesson(lesson.comment.text, None) for lesson in unanswered])


def _rambling(centre: Centre, rambles: list[str], chance: random.Random) -> Centre:
    lessons = []
    for lesson in centre.lessons:
        sentences = chance.sample(rambles, chance.randint(2, MAX_RAMBLES))
        sentences.insert(chance.randrange(len(sentences)), f"{lesson.comment.text.rstrip('.')}.")
        lessons.append(lesson._replace(comment=Comment(" ".join(sentences))))
    return Centre(centre.articles, lessons)


def _as_pages(centre: Centre) -> Centre:
    """Neighbouring articles become sections of one page, so that an answer may lie far below a title that omits it."""
    pages: list[Article] = []
    page_of: dict[str, str] = {}
    for _, guide in groupby(centre.articles, lambda article: article.id.partition("/")[0]):
        rest = list(guide)
        while rest:
            size = 1 + len(pages) % SECTIONS_A_PAGE
            (first, *sections), rest = rest[:size], rest[size:]
            body = first.body + "".join(f"\n\n## {section.title}\n{section.body}" for section in sections)
            pages.append(Article(GLOBAL_ORG, first.id, first.title, body))
            page_of |= {article.id: first.id for article in (first, *sections)}
    moved = [lesson._replace(helped=frozenset(page_of[name] for name in lesson.helped)) for lesson in centre.lessons]
    return Centre(pages, moved)
