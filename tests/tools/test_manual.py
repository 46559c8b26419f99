"""The manual's links lead somewhere, and the settings that it names exist."""

import re
import tomllib

import pytest

from support.paths import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}


@each_page
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_the_settings_that_it_names_exist(page):
    tables = tomllib.loads((ROOT / "corral.toml").read_text())
    named = re.findall(rf"`({'|'.join(tables)})\.(\w+)[` ]", prose(page))
    unknown = {f"{table}.{key}" for table, key in named if key not in tables[table]}
    assert unknown <= {"server.lock", "profile.throughput_at_budget"}  # a file, and a field


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_pages_that_settings_refer_to_exist():
    named = re.findall(r"docs/[\w-]+\.md", (ROOT / "corral.toml").read_text())
    assert named and [one for one in named if not (ROOT / one).exists()] == []
