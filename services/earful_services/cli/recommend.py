import sys
from collections import defaultdict
from functools import cache
from itertools import chain, groupby
from pathlib import Path

import click

from earful.events import DEFAULT_ORG, Article, Recommendation
from earful.recommending.limits import DEFAULT_TOP, MAX_TOP
from earful_services.cli.inputs import FILE, Inputs, input_options
from earful_services.cli.output import Results

COLUMNS = ("case", "score", "article", "title")


@click.command("recommend")
@click.option("--articles", required=True, multiple=True, type=FILE, help="A file or folder of help articles.")
@click.option(
    "--model",
    "bundle_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A bundle from `earful train --articles`. By default, the global ranker.",
)
@click.option("--top", type=click.IntRange(1, MAX_TOP), default=DEFAULT_TOP, show_default=True, help="Articles a case.")
@input_options
def command(inputs: Inputs, articles: tuple[str, ...], bundle_path: Path | None, top: int) -> None:
    """Recommend help articles for the cases in each FILE, with no broker.

    A case is offered only its own organisation's articles. If no article names an organisation, they are those of
    the first case's.
    """
    from earful.models.bundle import Bundle
    from earful.models.defaults import default_bundle
    from earful.organisations import Organisations
    from earful.recommending.knowledge import Edition, KnowledgeBase
    from earful.recommending.ranker import Ranker

    given = Ranker(Bundle.load(bundle_path)) if bundle_path else None
    owned: dict[str, list[Article]] = defaultdict(list)
    for article in chain.from_iterable(inputs.articles(*articles)):
        owned[article.org].append(article)
    if not owned:
        raise click.ClickException(f"there are no articles in {', '.join(articles)}")
    unowned = owned.pop(DEFAULT_ORG) if list(owned) == [DEFAULT_ORG] else []
    organisations, ranker_of = Organisations.from_settings(), cache(Ranker)

    @cache
    def opened(org: str) -> tuple[Ranker, Edition]:
        edition = KnowledgeBase(owned.pop(org, unowned)).edition
        unowned.clear()
        if not len(edition):
            click.echo(f"No article is of the organisation '{org}'. Pass --org to treat everything as one's.", err=True)
        return given or ranker_of(default_bundle(org, organisations[org])), edition

    with Results(COLUMNS) as results:
        for batch in inputs.comments():
            found = []
            for org, run in groupby(batch, lambda comment: comment.org):
                comments, (ranker, edition) = list(run), opened(org)
                pairs = zip(comments, ranker.cases(comments), strict=True)
                found += [ranker.recommend(comment, case, edition, top) for comment, case in pairs]
            results.write(_one_article_a_row(found) if sys.stdout.isatty() else found)
    inputs.exit_if_refused()


def _one_article_a_row(found: list[Recommendation]) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for recommendation in found:
        its = [{"score": one.score, "article": one.id, "title": one.title} for one in recommendation.articles]
        first, *others = its or [{"title": "(nothing is likely to help)"}]
        rows += [{"case": recommendation.id, **first}, *others]
    return rows
