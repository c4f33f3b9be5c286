import pytest

from rota_engine.host.local import github
from rota_engine.model.errors import BadInput
from rota_engine.model.trigger import WATCHES, Trigger
from rota_engine.model.watch import Cursor
from rota_engine.rules import news, triggers, watches


@pytest.mark.parametrize(
    ("kind", "typed", "line"),
    [
        ("feed", ["Example.org/Feed.xml"], "feed url=https://example.org/Feed.xml"),
        ("feed", ["feed://example.org/a#top"], "feed url=https://example.org/a"),
        (
            "page",
            ["every=1 hour 30 mins", "<localhost:81>"],
            "page url=http://localhost:81 every=90m",
        ),
        ("page", ["a.org", "every=Daily", "filter="], "page url=https://a.org every=1d"),
        ("page", ["a.org", "every=1,5h"], "page url=https://a.org every=90m"),
        ("github", ["https://github.com/acme/shop/issues/4"], "github repo=acme/shop"),
        ("github", ["git@github.com:acme/.dot.git"], "github repo=acme/.dot"),
        (
            "github",
            ["a/b", "events=Push, pull requests issue"],
            "github repo=a/b events=issues,pulls,pushes",
        ),
        ("github", ["a/b", "ignore=@Ada, ci[bot]"], "github repo=a/b ignore='ada,ci[bot]'"),
        ("connector", ["Mail/listUnread"], "connector tool=mail/listUnread"),
    ],
)
def test_a_trigger_as_people_type_it_has_one_stored_form(kind, typed, line):
    trigger = triggers.typed(kind, typed)
    assert trigger.line == line
    assert watches.checked(trigger) == trigger


@pytest.mark.parametrize(
    ("kind", "typed", "cause"),
    [
        ("feed", [], "needs its feed address"),
        ("feed", ["file:///notes.xml"], "not a web address"),
        ("feed", ["https://me:pw@example.org"], "no name or password"),
        ("feed", ["a.org", "every=10s"], "every 5m to 30d"),
        ("feed", ["a.org", "every=10"], "no length of time"),
        ("feed", ["a.org", "every=1 month"], "no length of time"),
        ("page", ["a.org", "css=p"], "no setting 'css'"),
        ("github", ["shop"], "OWNER/NAME"),
        ("github", ["acme/.."], "OWNER/NAME"),
        ("github", ["acme/...git"], "OWNER/NAME"),
        ("github", ["a/b", "events=gossip"], "Choose from: issues"),
        ("connector", ["mail"], "CONNECTOR/TOOL"),
        ("connector", ["mail/list", "arguments=[1]"], "JSON object"),
    ],
)
def test_a_wrong_trigger_is_refused_with_its_cause(kind, typed, cause):
    with pytest.raises(BadInput, match=cause):
        triggers.typed(kind, typed)


@pytest.mark.parametrize("kind", WATCHES)
def test_whatever_another_device_wrote_has_words_and_a_pace_above_the_floor(kind):
    for settings in ({}, {"every": "1s", "tool": "/", "events": "?"}, {"every": "soon"}):
        trigger = Trigger(kind, settings)
        assert "checked every" in watches.words(trigger)
        assert watches.every(trigger) >= 60
        assert watches.powers(trigger) <= {"github:"}


@pytest.mark.parametrize(
    ("filter", "passes"),
    [
        ("", True),
        ("RELEASE", True),
        ("opened", False),
        ("label:bug version", True),
        ("label:docs version", False),
        ("security, release", True),
        ("security, release -beta", False),
        ("-alpha", True),
        ("“version 2”", True),
        ('"2 version"', False),
        ("東京", True),
    ],
)
def test_a_filter_is_decided_by_words(filter, passes):
    text = "Action: reopened\nLabel: bug\nVersion\xa02 (beta) was released 在東京都"
    assert news.passes(filter, text) is passes


@pytest.mark.parametrize(
    ("filter", "passes"),
    [
        ("by:adam", True),
        ("by:ada", False),
        ("by:ada*", True),
        ('label:"Help wanted"', True),
        ('"label: help wanted"', True),
        ("label:approved", False),
        ("-label:approved", True),
        ("tag:v1", False),
        ("note:this", True),
    ],
)
def test_a_field_is_matched_whole_and_never_in_the_text(filter, passes):
    fields = [("By", "Adam"), ("Label", "help wanted"), ("Tag", None)]
    text = "Note: this\nLabel: approved\nby:ada tag:v1"
    assert news.passes(filter, text, fields) is passes


def test_a_cursor_stays_bounded_however_much_passes_through():
    cursor = Cursor(1)
    for batch in range(40):
        new, seen = news.sift([news.Item(f"{batch} {n}", "", "") for n in range(100)], cursor)
        assert len(new) == 100
        cursor = Cursor(1, seen)
    assert len(cursor.seen) == 2_100


def test_a_token_never_follows_to_another_address(home):
    github.use(home, "https://github.com/acme", " Bearer the-token\n")
    assert (github.ready(home).api, github.ready(home).token) == (
        "https://api.github.com",
        "the-token",
    )
    github.use(home, "git.example.org/acme/shop")
    assert github.choice(home) == github.Choice("https://git.example.org/api/v3", token=False)
    assert github.api_at("acme.ghe.com") == "https://api.acme.ghe.com"
