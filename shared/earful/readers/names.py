"""Which column is which: the usual names of each field, in any case and spacing."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from earful.errors import Unusable
from earful.intake.masking import mask
from earful.readers.rows import Kind

# The first name that a file has wins.
_COMMENT_NAMES = {
    "id": "id commentid ticketid caseid messageid reviewid responseid feedbackid recordid tweetid casenumber",
    "org": "org",
    "subject": "subject title ticketsubject casesubject emailsubject reviewtitle headline summary",
    "sender": "sender email emailaddress fromemail customeremail requesteremail suppliedemail webemail contactemail "
    "viasourcefromaddress senderemail",
    "date": "date createdat createddate createdtime created datetimeopened dateopened datecreated datetime timestamp "
    "datereceived receiveddate received submittedat submitted submissiondate requested reviewdate commentdate "
    "calldate sent tweetcreated",
    "source": "source channel viachannel via caseorigin ticketchannel",
    "flight_number": "flightnumber flightno flight flightnum flightnr fltno flt",
    "service_class": "serviceclass classofservice cabinclass cabin travelclass class",
    "origin": "origin originairport departureairport fromairport",
    "destination": "destination destinationairport arrivalairport toairport dest",
    "mileage_account": "mileageaccount mileageaccountnumber mileageaccountno mileagenumber frequentflyernumber "
    "frequentflyer frequentflyerno loyaltynumber ffn accountnumber accountno",
    "received_by": "receivedby",
    "employees": "employees employee employeenames employeename employeesnamed staff",
    "automated": "automated",
    "historical": "historical",
    "fields": "fields",
    "full_text": "fulltext",
    "complaint": "complaint iscomplaint",
    "compliment": "compliment iscompliment",
    "department": "department dept",
    "topics": "topics topic",
    "articles": "articles",
    "dismissed": "dismissed",
    "labeller": "labeller labeler labelledby labeledby annotator",
    "agreement": "agreement",
    "at": "at labelledat labeledat",
}
_ARTICLE_NAMES = {
    "id": "id articleid knowledgearticleid articlenumber slug key",
    "org": "org",
    "title": "title articletitle subject question heading name",
    "url": "htmlurl url link articleurl",
}
# Two names of one rank leave the text unclear.
_TEXT_RANKS = (
    "text",
    "descriptiontext bodytext commenttext messagetext reviewtext feedbacktext complainttext tweettext",
    "comment comments message body description feedback review content narrative verbatim transcript",
    "plainbody descriptionhtml htmlbody tweet letter details question",
    "remarks notes note",
)
_BODY_RANKS = ("body", "descriptiontext bodytext", "text content answer description article solution", "html markdown")
_TEXT_WORD = re.compile(
    r"(?:text|comments?|message|body|description|feedback|review|narrative|verbatim|transcript|details|notes|remarks)$"
)
_NOT_THE_CUSTOMERS = re.compile(
    r"^(?:has|is|num|no|total)_|agent|internal|private|staff|resolution|reply|facebook|voice"
)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def fields_of(kind: Kind) -> list[str]:
    return ["body", *_ARTICLE_NAMES] if kind == "articles" else ["text", *_COMMENT_NAMES]


def known_count(names: Sequence[str], kind: Kind, mapping: Mapping[str, str]) -> int:
    """How many of a row's cells are names that a header would have."""
    known = _known_names(kind) | set(map(plain, mapping.values()))
    return sum(plain(name) in known for name in names if 0 < len(name) < 200)


def matched(names: Sequence[str], kind: Kind, mapping: Mapping[str, str]) -> dict[str, int]:
    """The place of each field that has a column. A field mapped to "" has none."""
    plains = list(map(plain, names))
    places = {}
    for field, name in mapping.items():
        if name in names or (plain(name) and plain(name) in plains):
            places[field] = names.index(name) if name in names else plains.index(plain(name))
    text = fields_of(kind)[0]
    if text not in mapping and (place := _text_place(names, plains, kind, set(places.values()))) is not None:
        places[text] = place
    for field, usual in (_ARTICLE_NAMES if kind == "articles" else _COMMENT_NAMES).items():
        free = (plains.index(name) for name in usual.split() if name in plains)
        place = next((place for place in free if place not in places.values()), None)
        if field not in mapping and place is not None:
            places[field] = place
    return places


def listed(names: Sequence[str]) -> str:
    """Names for a message. A file without a header has comments in their place, so long ones are cut."""
    shown = [mask(name) for name in names[:60] if name]
    return ", ".join(name if len(name) <= 40 else f"{name[:20]}…" for name in shown) + ", …" * (len(names) > 60)


def _text_place(names: Sequence[str], plains: list[str], kind: Kind, taken: set[int]) -> int | None:
    free = [place for place in range(len(names)) if place not in taken]
    if kind == "labels" and "id" in plains:
        # Beside a comment's id and its labels, these are the labeller's.
        free = [place for place in free if not plains[place].endswith(("remarks", "notes", "note"))]
    ranks = _BODY_RANKS if kind == "articles" else _TEXT_RANKS
    ranked = [[place for place in free if plains[place] in rank.split()] for rank in ranks]
    ranked.append(
        [
            place
            for place in free
            if _TEXT_WORD.search(plains[place]) and not _NOT_THE_CUSTOMERS.search(names[place].lower())
        ]
    )
    for places in filter(None, ranked):
        if len(places) > 1:
            raise Unusable(
                f"the text could be in any of the columns {listed([names[place] for place in places])}. "
                f"Name one with --map {fields_of(kind)[0]}=COLUMN"
            )
        return places[0]
    return None


@lru_cache(maxsize=3)
def _known_names(kind: Kind) -> frozenset[str]:
    groups = (
        (*_BODY_RANKS, *_ARTICLE_NAMES.values()) if kind == "articles" else (*_TEXT_RANKS, *_COMMENT_NAMES.values())
    )
    return frozenset(" ".join(groups).split())
