"""The flight and the airports that a comment names, where there is no mistaking them."""

import re

from earful.events import Comment

# What `hints` looks for. Whatever a pattern below matches holds one of these.
FLIGHT_HINTS = (
    r"(?i)[hl]t[ .:#][ #0-9]",
    r"(?i)[hl]t.n[ou][m. ]",
    r"(?i)[hl]t.[a-z][a-z][0-9]",
    r"[A-Z][A-Z] \d",
    r"[A-Z][A-Z6]\d",
)
AIRPORT_HINTS = (
    r"[om] [A-Z][A-Z][A-Z][^A-Z]",
    r"[A-Z][-/>\x92\x93][A-Z][A-Z][A-Z]",
    r"[A-Z][A-Z][A-Z] [->\xe2]",
    "->[A-Z]",
)

# Alone, "UA123" is a flight only under a designator that seldom starts a product's code.
_AIRLINES = tuple(
    """AA AF AY AZ B6 BA CX DL EI EK EY IB JL KL LH LX NH NK NZ QF QR SQ TK TP UA US VS WN WS""".split()  # noqa: SIM905
)
_AIRPORTS = frozenset(
    """ABQ ADD AKL ALB AMS ANC ARN ATH ATL AUA AUH AUS BCN BDL BER BFS BGI BHM BHX BKK BLR BNA BNE BOG BOI
    BOM BOS BQN BRS BRU BTV BUD BUF BUR BWI CAI CAN CDG CGK CHS CLE CLT CMH CPH CPT CTU CUN CVG DAL DCA
    DEL DEN DFW DOH DPS DSM DTW DUB DUS DXB EDI ELP EWR EZE FCO FLL FRA GDL GEG GIG GLA GRR GRU GSO GSP
    GVA HAM HAN HEL HKG HND HNL HOU HPN IAD IAH ICN IND ISP IST JAX JED JFK JNB KEF KIX KUL LAS LAX LCY
    LGA LGB LGW LHR LIM LIS LIT LOS LTN LYS MAA MAD MAN MBJ MCI MCO MDW MEL MEM MEX MHT MIA MKE MNL MSN
    MSP MSY MUC MXP NAS NBO NCE NRT OAK OGG OKC OMA ONT OPO ORD ORF ORY OSL PBI PDX PEK PER PHL PHX PIT
    PMI PRG PSP PTY PUJ PVD PVG PVR PWM RDU RIC RNO ROC RSW RUH SAN SAT SAV SCL SDF SDQ SEA SFO SGN SIN
    SJC SJD SJO SJU SLC SMF SNA SNN SRQ STL STN STT SVO SXM SYD SYR TLV TPA TPE TUL TUS TYS VCE VIE WAW
    XNA YEG YHZ YOW YUL YVR YWG YYC YYZ ZRH""".split()  # noqa: SIM905
)
# These are words or abbreviations too, so they count only beside another airport or a word for flying.
_ALSO_WORDS = frozenset(
    """ADD BUD CAN CLT CPT DEL DEN EDI HAM IND ISP IST LIT LOS MAD MAN MEM MSN MSP NAS OAK PER PIT PSP PVR
    ROC SAN SAT SEA SIN STL SVO TPA""".split()  # noqa: SIM905
)

# Each begins with a set of characters, for which `re` searches many times faster than for anything else.
_UNITS = r"(?![.,:/-]?\d| ?(?:[ap]\.?m\b|min|h(?:ou)?r|sec|day|week|month|year|mile|km|time|dollar|euro|pound|%))"
_NAMED_FLIGHT = re.compile(
    r"[Ff](?<!\w.)(?ai:l(?:igh)?t)(?:"
    r"(?:[.:]? ?#|(?ai: number| no\.?):?) ?((?:[A-Za-z]{2}|[A-Z]{2} |B6 ?)?[0-9]{1,4})"
    r"|[.:]? ((?:[A-Z]{2} ?|B6 ?)[0-9]{1,4}|[0-9]{2,4})|[ :#]([A-Za-z]{2}[0-9]{1,4})"
    rf")\b{_UNITS}"
)
_BARE_FLIGHT = re.compile(rf"[A-W](?<![\w/$-].)[A-Z6](?<={'|'.join(_AIRLINES)})(?: ?[0-9]{{3,4}}|[0-9]{{2}})\b{_UNITS}")
_NOT_AN_AIRLINE = re.compile(r"(?:AT|TO|IN|ON|IS|BY|OF|OR|NO|IT|MY|SO|UP)[0-9]")
_CODES = re.compile(r"[A-Z](?<![\w/-].)[A-Z]{2}(?:(?: to | ?(?:-?>|[-–→]) ?|/)[A-Z]{3})*+\b")
_FLYING = re.compile(r"(?i)\b(?:flight|flt|fly|flying|flew|plane)\b[^.!?\n]*\Z")


def fill_flight(comment: Comment) -> None:
    if comment.flight_number:
        return
    text = _words(comment)
    named = [found[found.lastindex or 0] for found in _NAMED_FLIGHT.finditer(text)] + _BARE_FLIGHT.findall(text)
    flights = {flight.replace(" ", "").upper() for flight in named}
    if len(flights) == 1 and not _NOT_AN_AIRLINE.match(flight := flights.pop()):
        comment.flight_number = flight


def fill_airports(comment: Comment) -> None:
    if comment.origin and comment.destination:
        return
    text = _words(comment)
    origins, destinations = set(), set()
    for found in _CODES.finditer(text):
        codes = [found[0]] if len(found[0]) == 3 else re.findall("[A-Z]{3}", found[0])
        before = text[max(found.start() - 40, 0) : found.start()]
        if not _AIRPORTS.issuperset(codes) or _ALSO_WORDS.issuperset(codes):
            known = not _AIRPORTS.isdisjoint(codes) or (len(codes) > 1 and " to " in found[0])
            if not (known and _FLYING.search(before)):
                continue
        if len(codes) > 1:
            origins.update(codes[:-1])
            destinations.update(codes[1:])
        elif before.endswith(("from ", "From ")):
            origins.update(codes)
        elif before.endswith((" to ", "To ")):
            destinations.update(codes)
    # An airport on both sides is a connection or a return, and one against the record is another journey's.
    origins.update(filter(None, [comment.origin]))
    destinations.update(filter(None, [comment.destination]))
    if len(origins) <= 1 and len(destinations) <= 1 and origins != destinations:
        comment.origin = next(iter(origins), comment.origin)
        comment.destination = next(iter(destinations), comment.destination)


def _words(comment: Comment) -> str:
    return f"{comment.subject}\n{comment.text}" if comment.subject else comment.text
