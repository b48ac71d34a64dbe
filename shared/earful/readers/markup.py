"""HTML as the plain text that a reader would see, with `>` before quoted lines and `#` before headings."""

import re
from collections import Counter
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode

from earful.errors import Unusable

# A parser takes quadratic time over tags that never close.
MAX_OPEN_TAGS = 2000

_UNSEEN = frozenset({"head", "script", "style", "template", "title", "svg", "nav", "noscript", "-comment", "-doctype"})
_PARAGRAPHS = frozenset(
    """p blockquote pre table ul ol dl hr h1 h2 h3 h4 h5 h6""".split()  # noqa: SIM905
)
_LINES = frozenset(
    """div li tr dt dd section article header footer main address center form figure""".split()  # noqa: SIM905
)
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_HTML = re.compile(r"<(?:/(?:p|div|span|html|body|td|li|b|a|h[1-6])|br ?/?)>", re.IGNORECASE)
_TAG = re.compile(r"(?i)<(/?)(?!(?:br|hr|img|meta|link|input|col|p|li|tr|td|th|dt|dd|option)\b)([a-z]\w*)")
_SPACE = re.compile(r"[\s\u200b\ufeff]+")


def is_html(text: str) -> bool:
    return bool(_HTML.search(text))


def html_text(html: str, headings: bool = False) -> str:
    root = _parsed(html).body
    return "" if root is None else _text(root, headings)


def without_markup(text: str) -> str:
    """A ticket's description, which some help desks keep as HTML."""
    with suppress(Unusable):
        return html_text(text) if is_html(text) else text
    return text


def html_page(html: str) -> tuple[str, str]:
    """A help page's title and its text, without the site's own frame."""
    page = _parsed(html)
    title = page.css_first("title") or page.css_first("h1")
    root = page.css_first("main") or page.css_first("article") or page.body
    return " ".join(title.text().split()) if title else "", _text(root, True) if root else ""


def _parsed(html: str) -> LexborHTMLParser:
    open_tags: Counter[str] = Counter()
    depth = 0
    for tag in _TAG.finditer(html) if html.count("<") > MAX_OPEN_TAGS else ():
        step = -min(open_tags[tag[2].lower()], 1) if tag[1] else 1
        open_tags[tag[2].lower()] += step
        if (depth := depth + step) > MAX_OPEN_TAGS:
            raise Unusable(f"its HTML has over {MAX_OPEN_TAGS:,} tags that are never closed")
    return LexborHTMLParser(html.encode(errors="replace").decode())


def _text(root: LexborNode, headings: bool) -> str:
    lines: list[str] = []
    words: list[str] = []

    def end_line(quotes: int, even_if_empty: bool) -> None:
        line = _SPACE.sub(" ", "".join(words)).strip()
        words.clear()
        if line or (even_if_empty and lines and lines[-1].strip("> ")):
            lines.append(("> " * min(quotes, 3) + line).strip())

    # A node with its depth in quotes and whether it keeps line breaks. A tag in place of a node marks its end.
    stack: list[tuple[LexborNode | str, int, bool]] = [(root, 0, False)]
    while stack:
        node, quotes, verbatim = stack.pop()
        tag = node if isinstance(node, str) else node.tag or ""
        if tag in _PARAGRAPHS or tag in _LINES or tag == "br":
            end_line(quotes, tag == "br")
            end_line(quotes, tag in _PARAGRAPHS)
        if isinstance(node, str) or tag in _UNSEEN:
            continue
        if tag == "-text":
            text = node.text_content or ""
            first, *others = text.split("\n") if verbatim else [text]
            words.append(first)
            for other in others:
                end_line(quotes, True)
                words.append(other)
        elif not _HIDDEN.search(node.attributes.get("style") or ""):
            words.append("# " if headings and re.fullmatch("h[1-6]", tag) else " " * (tag in ("td", "th")))
            inside = (quotes + (tag == "blockquote" and not headings), verbatim or tag == "pre")
            stack += [(tag, *inside)] * (tag != "br")
            stack += [(child, *inside) for child in reversed(list(node.iter(include_text=True)))]
    end_line(0, False)
    return "\n".join(lines).strip()
