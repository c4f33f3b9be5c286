"""Real `rota` processes, a real worker and a real SMTP server."""

import json
import subprocess
import sys

import pytest

from rota_engine.host.home import opened
from rota_engine.views import deliveries, routines, runs
from tests.delivery.desk import Desk
from tests.support.cli import until
from tests.support.post import ME, plain_part
from tests.support.scripted_model import Hang, call


@pytest.fixture
def mailing(rota, smtp):
    added = rota("notify", "add", "mail", ME, "--server", smtp.address)
    assert "leave end-to-end encryption" in added.err
    rota.ok("add", "Briefing", "--prompt", "Brief me.")
    return rota


def states(rota):
    """Of the latest run's deliveries."""
    with opened(rota.home) as home:
        latest = runs.history(home.space, routines.find(home.space, "Briefing").id)[0]
        return [each.state for each in deliveries.of_run(home.space, latest)]


def test_a_run_is_mailed_with_its_file_and_a_dry_run_is_not(mailing, smtp, scripted):
    write = call("save_chat_file", name="notes.txt", content="Some notes.")
    scripted(["Only a trial.", write, "Two commits landed."], mailing)
    mailing.ok("run", "Briefing", "--dry-run")
    assert (states(mailing), smtp.received) == (["not sent"], [])
    mailing.ok("run", "Briefing")
    until(lambda: states(mailing) == ["sent"])
    (message,) = smtp.received
    assert plain_part(message).startswith("Two commits landed.")
    files = [(each.get_filename(), each.get_content()) for each in message.iter_attachments()]
    assert files == [("notes.txt", "Some notes.")]


@pytest.mark.parametrize(("moment", "state"), [("RCPT", "sent"), ("DATA", "unknown")])
def test_killed_around_the_send_it_arrives_once(mailing, smtp, moment, state):
    with opened(mailing.home) as home:
        Desk(home, home.space.now()).end(routines.find(home.space, "Briefing").id)
    smtp.stall_at = moment
    daemon = mailing.up()
    assert smtp.stalled.wait(60)
    daemon.kill()
    smtp.stall_at = None
    daemon = mailing.up()
    until(lambda: states(mailing) == [state])
    daemon.stop()
    assert smtp.subjects == ["Briefing"]
    resent = mailing.json("notify", "resend", "Briefing", "--to", "mail")
    assert (resent[0]["state"], len(smtp.received)) == ("sent", 2)


def test_the_filter_keeps_a_dull_result_in_the_chat(mailing, smtp, scripted):
    model = scripted(["All calm.", "Nobody shipped.\nNOT_MET"], mailing)
    mailing.ok("edit", "Briefing", "--notify-if", "a competitor ships something")
    assert mailing.json("run", "Briefing")["quiet"] == "Nobody shipped."
    assert "a competitor ships something" in json.dumps(model.requests[1])
    assert (states(mailing), smtp.received) == ([], [])
    assert mailing.json("budget")["month"]["spent"]["requests"] == 2


def test_a_model_that_calls_tools_for_ever_meets_the_runs_budget_then_the_days(
    mailing, smtp, scripted
):
    model = scripted(lambda _: call("read_chat_file"), mailing)
    mailing.ok("edit", "Briefing", "--budget-requests", 3, "--budget-day-requests", 5)
    ended = [mailing("run", "Briefing", "--json").json for _ in range(4)]
    assert [each["status"] for each in ended] == ["failed", "failed", "skipped", "skipped"]
    assert "budget for the day, 5 requests, is used up" in ended[-1]["reason"]
    assert len(model.requests) == 5
    assert mailing.json("show", "Briefing")["enabled"]
    assert smtp.subjects == ["Briefing: failed", "Briefing: needs your attention"]
    assert "5 of 5 requests" in mailing.ok("budget", "Briefing")


def test_a_run_that_the_days_budget_cuts_short_says_so(mailing, scripted):
    scripted(lambda _: call("read_chat_file"), mailing)
    mailing.ok("edit", "Briefing", "--budget-day-tokens", "0.1k", "--budget-cost", "$2")
    assert "a day's or a month's budget" in mailing("run", "Briefing", "--json").json["reason"]
    refused = mailing("edit", "Briefing", "--budget-day-cost", "2,50")
    assert refused.status == 2 and "day's limit on cost" in refused.err


def test_what_a_run_spent_before_a_crash_counts(mailing, scripted):
    model = scripted([call("read_chat_file"), Hang()], mailing)
    running = mailing.start("run", "Briefing")
    until(lambda: len(model.requests) == 2)
    running.kill()
    mailing.ok("edit", "Briefing", "--budget-day-requests", 1)
    mailing.up()
    until(lambda: mailing.statuses("Briefing") == ["interrupted"])
    assert "1 request, is used up" in mailing("run", "Briefing", "--json").json["reason"]


def test_a_run_that_began_earlier_does_not_keep_what_a_later_one_has_spent(mailing, scripted):
    look = call("read_chat_file")
    model = scripted([Hang(look), *[look] * 9], mailing)
    mailing.ok("budget", "set", "--day-requests", 4)
    mailing.ok("add", "Later", "--prompt", "Go.")
    mailing.up()
    earlier = mailing.start("run", "Briefing", "--json")
    assert model.asked.wait(60)
    mailing("run", "Later")
    model.release()
    assert "4 requests, is used up" in earlier.wait().json["reason"]
    assert len(model.requests) == 4


def test_the_commands_manage_channels_and_limits(mailing, smtp):
    assert mailing.json("notify", "test") == [{"channel": "mail", "state": "sent", "detail": ""}]
    assert mailing("notify", "add", "mail", ME, "--server", smtp.address).status == 2
    assert mailing("notify", "add", "desktop", "--server", smtp.address).status == 2
    assert not mailing.json("notify", "default", "mail", "--off")["default"]
    mailing.ok("notify", "remove", "mail")
    assert mailing.json("notify", "list") == []
    assert mailing.json("budget", "set", "--day-cost", "2.5")["day"]["limit"]["cost"] == 2.5
    assert mailing("budget", "set", "--day-tokens", "lots").status == 2


def test_the_daemon_loads_no_library_for_sending():
    code = (
        "import sys, rota_engine.host.daemon, rota_engine.host.delivery.setup; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"smtplib", "apprise", "requests", "markdown_it", "desktop_notifier"} & {*loaded}
