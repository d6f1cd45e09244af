"""The manual's pages, as Markdown's own parser reads them."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from tests.harness.fleet import ROOT

PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/**/*.md", "benchmarks/*.md", "examples/*.md")
    for path in ROOT.glob(pattern)
)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


class Page:
    def __init__(self, name):
        self.name = name
        self.path = ROOT / name
        self._tokens = MarkdownIt().enable("table").parse(self.path.read_text())
        self.blocks = [
            Block(f"{name}:{token.map[0] + 1}", token.info, token.content)
            for token in self._tokens
            if token.type in ("fence", "code_block")
        ]
        self.untaken = list(self.blocks)

    def take(self, language, holding="", replacing=None):
        """The text of the one such block, which the test is to run."""
        found = [b for b in self.blocks if b.language == language and holding in b.text]
        assert len(found) == 1, f"{self.name} has {len(found)} {language} blocks with {holding!r}"
        [block] = found
        self.untaken = [other for other in self.untaken if other != block]
        text = block.text
        for old, new in (replacing or {}).items():
            assert old in text, f"{block.place} no longer has {old!r}"
            text = text.replace(old, str(new))
        return text

    @property
    def spans(self):
        """What stands in backticks."""
        return [token.content for token in self._inline("code_inline")]

    @property
    def links(self):
        found = self._inline("link_open", "image")
        return [token.attrs.get("href") or token.attrs["src"] for token in found]

    @property
    def anchors(self):
        """As GitHub makes them."""
        return {
            re.sub(r"[^\w -]", "", self._tokens[index + 1].content.lower()).replace(" ", "-")
            for index, token in enumerate(self._tokens)
            if token.type == "heading_open"
        }

    @property
    def tables(self):
        """Each is a list of rows, and each row a list of its cells' Markdown."""
        tables, inside = [], False
        for token in self._tokens:
            if token.type in ("table_open", "table_close"):
                if inside := token.type == "table_open":
                    tables.append([])
            elif token.type == "tr_open":
                tables[-1].append([])
            elif inside and token.type == "inline":
                tables[-1][-1].append(token.content)
        return tables

    def table(self, *headers):
        """The rows of the table whose headers begin with these."""
        [rows] = [rows for first, *rows in self.tables if tuple(first[: len(headers)]) == headers]
        return rows

    def _inline(self, *types):
        return [t for token in self._tokens for t in token.children or () if t.type in types]


def spans_in(markdown):
    return re.findall(r"`([^`]+)`", markdown)
