import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.events import Comment
from earful.signatures.featurizer import featurize
from earful_services.console.marks import EXCERPT_CHARACTERS, marked
from tests.database.examples import routed


def pieces(text, *reasons, **options):
    return marked([routed("c-1", text, reasons=reasons)], **options)[0].text


@pytest.mark.parametrize(
    ("text", "reasons", "expected"),
    [
        ("My bagage was LOST at JFK", ["lost", "baggage & jfk"], ["bagage", "LOST", "JFK"]),
        ("It was  not\ngood. Good!", ["not good"], ["not\ngood"]),
        ("The bag, the bags and the handbag", ["bag"], ["bag"]),
        ("I can’t go, and you can", ["can't"], ["can’t"]),
        ("I can't go, and you can", ["can"], ["can"]),
        ("İİİ 😡 #Delayed", ["😡", "delayed"], ["😡", "Delayed"]),
        ("Booking 12345678 (lost)", ["booking <number>", "("], ["Booking 12345678", "("]),
        ("行李丢了", ["行 李"], ["行李"]),
        ("Business class", ["service_class=business", ""], []),
    ],
)
def test_reasons_are_marked_as_the_customer_wrote_them(text, reasons, expected):
    assert [piece.text for piece in pieces(text, *reasons) if piece.reason] == expected


def test_an_excerpt_of_a_long_letter_shows_the_part_that_decided():
    excerpt = "".join(
        it.text for it in pieces("All was well. " * 200 + "Then you lost it. " * 90, "lost", excerpts=True)
    )
    assert excerpt[0] == excerpt[-1] == "…"
    assert "Then you lost it." in excerpt
    assert len(excerpt) <= EXCERPT_CHARACTERS + 10


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(max_size=60), st.lists(st.text(max_size=8), max_size=2))
def test_marking_never_changes_the_text(text, other_reasons):
    words = [corrected for _, corrected in featurize([Comment(text)]).tokens(0)]
    assert "".join(piece.text for piece in pieces(text, *words[:3], *other_reasons)) == text
