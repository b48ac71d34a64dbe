import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earful.intake.masking import mask, mask_value
from earful.intake.records import comment_from, parse_comments

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)

SECRETS = {
    "4111-1111-1111-1111": "[card number]",
    "3782 822463 10005 12/27": "[card number] 12/27",
    "no5555555555554444.": "no[card number].",
    "4111 1111\n1111 1111 4111111111111111": "[card number] [card number]",
    "４１１１１１１１１１１１１１１１": "[card number]",
    "٤١١١١١١١١١١١١١١١": "[card number]",
    "Visa 4222222222222": "Visa [card number]",
    "GB82 WEST 1234 5698 7654 32 PLEASE": "[bank account] PLEASE",
    "DE89370400440532013000": "[bank account]",
    "CVV: 123, my PIN is 4821": "CVV: [secret], my PIN is [secret]",
    "security code 1234": "security code [secret]",
    "password is hunter2!": "password is [secret]",
    "078-05-1120, SSN 078051120": "[secret], SSN [secret]",
    "AKIA" + "A" * 16: "[secret]",
    "ghp_" + "a" * 36: "[secret]",
    "sk_live_" + "a" * 16: "[secret]",
    "eyJhbGciOiJI.eyJzdWIiOiIx.c2ln": "[secret]",
    "-----BEGIN PRIVATE KEY-----\nAAAA": "[secret]",
}
NOT_SECRETS = [
    "Booking ABC123, flight BA0117, seat 12A", "ticket 125-2345678901", "e-ticket 4222222222222",
    "order 4111111111111112",
    "Call +44 20 7946 0958 on 2026-12-01 at 10:30", "My password is wrong", "My PIN was blocked",
    "3.4111111111111111",
]  # fmt: skip


@st.composite
def cards(draw):
    start, length = draw(
        st.sampled_from([("4", 16), ("51", 16), ("2221", 16), ("37", 15), ("6011", 16), ("62", 19), ("36", 14)])
    )
    digits = start + draw(st.text("0123456789", min_size=length - len(start) - 1, max_size=length - len(start) - 1))
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    digits += str(-total % 10)
    separator = draw(st.sampled_from(["", " ", "-", ".", "  ", " - ", "\n", "\u00a0", "\u2013", "\u200b"]))
    return separator.join(digits[at : at + 4] for at in range(0, length, 4))


@pytest.mark.parametrize(("text", "masked"), [*SECRETS.items(), *((text, text) for text in NOT_SECRETS)])
def test_secrets_are_masked_and_references_survive(text, masked):
    assert comment_from({"text": text}, "").text == masked


@quick
@given(cards(), st.text(st.characters(codec="utf-8", exclude_categories=["Nd"]), max_size=9), st.booleans())
def test_a_card_is_masked_wherever_it_stands(card, around, escaped):
    text = f"{around}{card}{around}"
    record = {"id": "x", "text": text, "subject": text, "employees": [text], "date": text, "notes": [{text: text}]}
    [comment], _ = parse_comments([json.dumps(record, ensure_ascii=escaped).encode()], str)
    assert "[card number]" in comment.text
    assert not any(
        map(
            str.isdecimal,
            "".join(
                [
                    comment.text,
                    comment.subject,
                    *comment.employees,
                    comment.date or "",
                    comment.fields["date"],
                    *comment.fields["notes"][0],
                    *comment.fields["notes"][0].values(),
                ]
            ),
        )
    )


@quick
@given(
    st.lists(
        st.sampled_from([*SECRETS, *NOT_SECRETS, " ", "\n", "\0", '"', "1"]) | st.text(max_size=2), max_size=5
    ).map("".join)
)
def test_the_compiled_scan_misses_nothing_and_masking_twice_changes_nothing(text):
    comment = comment_from({"text": text, "note": [text]}, "")
    assert comment.text == mask(text) == mask(comment.text)
    assert comment.fields == mask_value({"note": [text]})


def test_custom_fields_are_masked_by_value_and_by_name():
    fields = comment_from(
        {"text": "Hi", "card": 4111111111111111, "CVV": 123, "user_password": "abc", "seat": 12}, ""
    ).fields
    assert fields == {"card": "[card number]", "CVV": "[secret]", "user_password": "[secret]", "seat": 12}


def test_a_negative_number_is_judged_by_its_digits():
    assert mask_value([-1_000_000_000_000, -4111111111111111, -2.5e13]) == [-(10**12), "[card number]", -2.5e13]
