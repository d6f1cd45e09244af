"""What holds of every page."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest

from taskcore.model.errors import TaskcoreError
from tests.deploy.tools import Refused
from tests.harness.fleet import ROOT
from tests.manual.checking import check, command_named, options_of
from tests.manual.pages import PAGES, Block, Page

FOLLOWED = {
    name
    for module in Path(__file__).parent.glob("test_*_guides.py")
    for name in re.findall(r'^@pytest.mark.follows\("(.*)"\)', module.read_text(), re.MULTILINE)
}


@pytest.mark.parametrize("name", sorted(set(PAGES) - FOLLOWED))
def test_the_blocks_of_a_page_that_no_test_follows_are_checked(name):
    for block in Page(name).blocks:
        check(block)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "print(1)"),
        ("", "Some output."),
        ("sh", "taskcore runs --stat failed"),
        ("sh", "taskcore timer forget a b"),
        ("sh", "A=b frobnicate"),
        ("sh", "docker compose up --wiat"),
        ("sh", "docker compose exec mister taskcore runs"),
        ("sh", "helm install taskcore deploy/helm/taskcore --set imgae=x"),
        ("yaml", "tasks: {a: {shel: x}}"),
    ],
)
def test_a_block_that_is_wrong_or_cannot_be_checked_fails(language, text):
    with pytest.raises((AssertionError, click.UsageError, Refused, TaskcoreError)):
        check(Block("here", language, text))


@pytest.mark.parametrize("name", PAGES)
def test_links_and_their_anchors_resolve(name):
    page = Page(name)
    for link in map(urlsplit, page.links):
        if not link.scheme:
            target = (page.path.parent / unquote(link.path)).resolve() if link.path else page.path
            assert target.exists(), link.geturl()
            if link.fragment:
                assert link.fragment in Page(target.relative_to(ROOT)).anchors, link.geturl()


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("docs/reference/")])
def test_no_table_of_the_reference_has_a_blank_cell(name):
    assert [row for table in Page(name).tables for row in table if not all(row)] == []


def test_the_commands_at_the_top_of_each_example_parse():
    for link in Page("examples/README.md").links:
        if not link.startswith(".."):
            commands = re.findall(
                r"^[# ]*(taskcore .*)", (ROOT / "examples" / link).read_text(), re.MULTILINE
            )
            assert commands, link
            check(Block(link, "sh", "\n".join(commands)))


@pytest.mark.parametrize(
    ("index", "folder"), [("README.md", "docs"), ("docs/reference/README.md", "docs/reference")]
)
def test_an_index_leads_to_every_page_of_its_folder(index, folder):
    page = Page(index)
    linked = {(page.path.parent / urlsplit(link).path).resolve() for link in page.links}
    assert set((ROOT / folder).glob("*.md")) <= linked | {page.path}


@pytest.mark.parametrize("name", PAGES)
def test_commands_in_the_text_exist_with_their_options(name):
    for span in Page(name).spans:
        if span.startswith("taskcore ") and not span.startswith("taskcore COMMAND"):
            command, rest = command_named(span.split()[1:])
            assert command.name != "taskcore" or rest[0].startswith("--"), span
            assert set(re.findall(r"--[a-z-]+", span)) <= options_of(command), span
