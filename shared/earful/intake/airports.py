"""The busier airports' codes."""

from functools import cache
from typing import Final

import numpy as np

from earful.arrays import Bytes

UNLISTED: Final = 0
ALSO_A_WORD: Final = 1
UNMISTAKABLE: Final = 2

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


@cache
def airport_table() -> Bytes:
    """What each code is, by its three letters counted from A."""
    table = np.zeros((26, 26, 26), np.uint8)
    for code in _AIRPORTS:
        table[tuple(ord(letter) - ord("A") for letter in code)] = ALSO_A_WORD if code in _ALSO_WORDS else UNMISTAKABLE
    return table
