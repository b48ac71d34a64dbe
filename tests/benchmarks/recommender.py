"""The recommender's quality beside BM25 and MiniLM, then its speed and memory.

    python -m tests.benchmarks.recommender [quality] [silence] [speed] [libraries] [scale]

With no argument it runs them all. Test splits are for reporting: choose no setting on them.
"""

import math
import random
import subprocess
import sys
import time

import bm25s
import numpy as np
import psutil
import Stemmer
from msgspec.structs import replace

from earful.events import Article, Comment
from earful.intake.records import article_from
from earful.models.defaults import default_bundle
from earful.models.parts import digest_of
from earful.recommending.evaluation import figures_of, place_of, rankings_of
from earful.recommending.features import SEARCHED_CANDIDATES
from earful.recommending.knowledge import Entry, KnowledgeBase
from earful.recommending.lessons import lessons_of
from earful.recommending.limits import DEFAULT_TOP
from earful.recommending.query import query_of
from earful.recommending.ranker import Ranker
from earful.settings import cache_folder
from tests import corpora

LARGE = 100_000
THRESHOLDS = (0.35, 0.4, 0.5, 0.6, 0.7)


def articles_of(corpus):
    return [article_from(record) for record in corpora.records(corpus, "articles")]


def comments_of(corpus):
    return [row.comment for row in corpora.labelled(corpus, "test")]


def text_of(article):
    return f"{article.title}\n{article.body}"


def trained_on_techqa():
    from earful.training.ranker import with_ranker

    base = default_bundle()
    return with_ranker(base, corpora.labelled("techqa", "train"), articles_of("techqa"), base)


def with_interval(hits):
    """Wilson's 95% interval."""
    count, share, z = len(hits), float(np.mean(hits)), 1.96
    middle, spread = share + z * z / (2 * count), z * math.sqrt(share * (1 - share) / count + z * z / (4 * count**2))
    low, high = ((middle + side * spread) / (1 + z * z / count) for side in (-1, 1))
    return f"{share:.3f} ({low:.2f}-{high:.2f})"


def gain(hits, others):
    """The difference on the same cases, with its 95% bootstrap interval."""
    differences = hits.astype(float) - others
    means = np.random.default_rng(0).choice(differences, (5000, len(hits))).mean(axis=1)
    return "{:+.3f} ({:+.2f} to {:+.2f})".format(differences.mean(), *np.percentile(means, [2.5, 97.5]))


def bm25_tokens(texts):
    stemmer = Stemmer.Stemmer("english")
    return bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False)


def bm25_index(tokens):
    index = bm25s.BM25()
    index.index(tokens, show_progress=False)
    return index


def peers(articles, texts):
    """Each peer's scores, (cases, articles)."""
    from tests.benchmarks.minilm import embed

    pages = list(map(text_of, articles))
    index = bm25_index(bm25_tokens(pages))
    lexical = np.array([index.get_scores(tokens) for tokens in bm25_tokens(texts)])
    # Embedding the articles takes minutes.
    kept = cache_folder("benchmarks") / f"minilm-{digest_of(repr(pages).encode())}.npy"
    if not kept.exists():
        np.save(kept, embed(pages))
    semantic = embed(texts) @ np.load(kept).T
    both = sum((it - it.mean(axis=1, keepdims=True)) / it.std(axis=1, keepdims=True) for it in (lexical, semantic))
    return {"BM25": lexical, "MiniLM": semantic, "BM25 + MiniLM": both}


def quality():
    print("| Corpus | Ranker | hit@1 | hit@3 | MRR | Candidate recall |")
    for corpus in ("techqa", "aws"):
        articles = articles_of(corpus)
        edition = KnowledgeBase(articles).edition
        lessons = [lesson for lesson in lessons_of(corpora.labelled(corpus, "test"), edition) if lesson.answered]
        places, recalls = {}, {}
        for name, scores in peers(articles, [lesson.comment.text for lesson in lessons]).items():
            right = np.array([[article.id in lesson.helped for article in articles] for lesson in lessons])
            places[name] = np.take_along_axis(right, np.argsort(-scores, axis=1), axis=1).argmax(axis=1) + 1
        bundles = {"Earful, global": default_bundle()}
        if corpus == "techqa":
            bundles["Earful, trained"] = trained_on_techqa()
        for name, bundle in bundles.items():
            rankings = rankings_of(Ranker(bundle), lessons, edition)
            found = np.array(list(map(place_of, lessons, rankings)))
            places[name] = np.where([ranking.offered for ranking in rankings], found, np.inf)
            recalls[name] = f"{np.mean(found < np.inf):.3f}"
        for name, its in places.items():
            hits = f"{with_interval(its <= 1)} | {with_interval(its <= 3)}"
            print(f"| {corpus}, {len(its)} | {name} | {hits} | {np.mean(1 / its):.3f} | {recalls.get(name, '')} |")
        print(f"  {name} less BM25:", *(f"hit@{top} {gain(its <= top, places['BM25'] <= top)}" for top in (1, 3)))


def silence():
    bundle, edition = trained_on_techqa(), KnowledgeBase(articles_of("techqa")).edition
    lessons = lessons_of(corpora.labelled("techqa", "test"), edition)
    rankings = rankings_of(Ranker(bundle), lessons, edition)
    print("techqa, cross-validated on train:", bundle.record["ranker"])
    print("techqa, test:", figures_of(lessons, rankings))
    print("| Threshold | Rightly nothing | Wrongly nothing | hit@1 | hit@3 |")
    for threshold in (0, *THRESHOLDS):
        at = [ranking._replace(offered=ranking.probabilities.sum() >= threshold) for ranking in rankings]
        figures = figures_of(lessons, at)
        cells = (f"{figures[name]:.3f}" for name in ("rightly_silent", "wrongly_silent", "hit@1", "hit@3"))
        print(f"| {threshold} |", " | ".join(cells), "|")


def answer(ranker, comments, edition):
    cases = zip(comments, ranker.cases(comments), strict=True)
    return [ranker.recommend(comment, case, edition, DEFAULT_TOP) for comment, case in cases]


def speed():
    ranker = Ranker(default_bundle())
    for corpus in ("aws", "techqa"):
        edition, comments = KnowledgeBase(articles_of(corpus)).edition, comments_of(corpus)
        answer(ranker, comments[:1], edition)
        rates = []
        for _ in range(10):
            started = time.process_time()
            answer(ranker, comments, edition)
            rates.append(len(comments) / (time.process_time() - started))
        print(f"{corpus}: {np.median(rates):,.0f} cases a CPU-second ({rates[0]:,.0f} on first sight of their words)")


def many_articles(count):
    """Distinct articles of about 2,400 characters: runs of real paragraphs, and an error code each."""
    chance, sources = random.Random(0), articles_of("aws") + articles_of("techqa") * 8
    for number in range(count):
        first, second = chance.sample(sources, 2)
        start = chance.randrange(max(1, len(first.body) - 2000))
        body = f"{first.body[start : start + 2000]} ERR{number:06}E {second.body[:400]}"
        yield replace(first, id=f"{first.id}-{number}", body=body)


def libraries():
    """Both libraries get the same terms and queries. bm25s cannot change an index, so a change is a rebuild."""
    ranker = Ranker(default_bundle())
    for articles in (articles_of("aws"), list(many_articles(LARGE // 5))):
        base = KnowledgeBase(articles)
        cases = ranker.cases(comments_of("aws"))
        queries = [query_of(case, base.edition.frequencies, ranker.glossary) for case in cases]
        tokens = [entry.searchable().split() for entry in base.edition.entries.values()]
        words = [query.searched.tobytes().hex(" ", 4).split() for query in queries]
        marks = [time.process_time()]
        for query in queries:
            base.edition.search(query.searched, query.boosts, SEARCHED_CANDIDATES)
        marks.append(time.process_time())
        base.update({"new": Entry.of(Article("aws", "new", "A new article"))})
        marks.append(time.process_time())
        index = bm25_index(tokens)
        marks.append(time.process_time())
        index.retrieve(words, k=SEARCHED_CANDIDATES, show_progress=False)
        search, change, rebuild, retrieve = np.diff([*marks, time.process_time()]) * 1000
        print(
            f"{len(articles):,} articles, CPU ms for a search and for a change:",
            f"tantivy {search / len(queries):.2f} and {change:,.0f};",
            f"bm25s {retrieve / len(queries):.2f} and {rebuild:,.0f}",
        )


def scale():
    ranker, base = Ranker(default_bundle()), KnowledgeBase()
    answer(ranker, [Comment("bags")], KnowledgeBase([Article("aws", "bags", "Bags")]).edition)
    articles = many_articles(LARGE)
    changes = {"first": Entry.of(next(articles))}
    before, started = psutil.Process().memory_info().rss, time.process_time()
    for article in articles:
        changes[article.id] = Entry.of(article)
        if len(changes) == 5000:
            base.update(changes)
            changes = {}
    seconds, memory = time.process_time() - started, psutil.Process().memory_info().rss
    print(f"{len(base.edition):,} articles: indexed in {seconds:.0f} CPU-seconds;", end=" ")
    print(f"{(memory - before) / 2**20:,.0f} MiB more, {memory / 2**20:,.0f} MiB in all")
    for corpus in ("aws", "techqa"):
        taken = []
        for comment in comments_of(corpus) * 3:
            started = time.perf_counter(), time.process_time()
            answer(ranker, [comment], base.edition)
            taken.append((time.perf_counter() - started[0], time.process_time() - started[1]))
        for clock, times in zip(("wall", "CPU"), 1000 * np.transpose(taken), strict=True):
            p50, p99 = np.percentile(times, [50, 99])
            print(f"  {corpus} cases, one at a time, {clock}: p50 {p50:.1f} ms, p99 {p99:.1f} ms")
    started = time.perf_counter()
    base.update({"new": Entry.of(Article("aws", "new", "A new article")), "first": None})
    print(f"  a change takes {1000 * (time.perf_counter() - started):,.0f} ms")


PARTS = {part.__name__: part for part in (quality, silence, speed, libraries, scale)}

if __name__ == "__main__":
    if len(sys.argv) == 2:
        PARTS[sys.argv[1]]()
    else:
        # Each in a process of its own, so that one's memory is not another's.
        for part in sys.argv[1:] or PARTS:
            print(f"\n{part}", flush=True)
            subprocess.run([sys.executable, "-m", __spec__.name, part], check=True)
