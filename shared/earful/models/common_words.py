"""Words that say little by themselves. Negations are not among them: "not" and "never" say a great deal."""

from functools import cache
from typing import Final

from earful.arrays import Hashes
from earful.models.index import index_of
from earful.signatures.hashing import word_hashes

# Too common to be a genome's variables.
COMMONEST: Final = "a an the and or of to in on at by for from with as it is i".split()  # noqa: SIM905

_NEXT_COMMONEST: Final = """
    into its it's this that these those there here i'm i've i'd i'll me my we we're we've us our you you're you've
    he him his she her they they're them their am are was were be been being has have had do does did will that's
    which who than then so if
"""
# The small change of English. They mark a text as English, and make poor reasons.
VERY_COMMON: Final = COMMONEST + _NEXT_COMMONEST.split()

# A text of nothing but these and the very common words has nothing to route.
FILLERS: Final = """
    ok okay k kk hi hello hey dear sir madam regards yes yeah yep no nope na nil none nothing nada test testing
    hmm hm um uh oh ah lol ha haha fyi re fw fwd rt comment comments see attached asdf qwerty blah xxx xxxx
""".split()  # noqa: SIM905


@cache
def common_index() -> Hashes:
    """Rows up to `len(VERY_COMMON)` are very common words, and the later ones are fillers."""
    return index_of(word_hashes([*VERY_COMMON, *FILLERS]))
