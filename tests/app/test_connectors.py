"""The connectors in Settings."""

import json
import re

from tests.connectors.notes_server import NotesServer
from tests.connectors.using import GIT
from tests.support.browser import Tab


def test_a_user_adds_imports_signs_in_to_and_removes_connectors(browser, laptop):
    laptop.use_model("http://127.0.0.1:1/v1")
    laptop.ok("add", "Digest", "--prompt", "Sum up.")
    with NotesServer(oauth=True) as server, Tab(browser) as tab:
        tab.open(laptop.serve().link)
        tab.press("Settings")
        tab.press("Tools")
        tab.press("Add a connector")
        tab.fill("Name", "Notes")
        tab.fill("Address or command", "absent-program")
        tab.answer("Add")
        tab.rejects("Address or command", "There is no program")
        tab.fill("Address or command", server.url)
        tab.sees("Sign in if it asks")
        tab.answer("Add")
        tab.sees("Open the sign-in page")
        with tab.context.expect_page():
            tab.answer("Open the sign-in page")
        tab.sees("3 tools, 2 read-only")
        tab.loses("Open the sign-in page")

        tab.press("Add a connector")
        tab.answer("Import JSON instead")
        servers = {"git": {"command": GIT}, "empty": {}}
        tab.fill("JSON or path", json.dumps({"mcpServers": servers}))
        tab.answer("Import")
        tab.sees("empty: It has neither")
        tab.answer("Cancel")
        tab.choose("More: git", "See its tools")
        tab.sees("git_commit")
        tab.dialog_loses("Asking the server")
        tab.answer("Close")
        tab.loses("git_commit")
        tab.choose("More: git", "Remove")
        tab.answer("Remove")
        tab.loses(re.compile("More: git$"))
        assert tab.unnamed() == []
    assert [(c["name"], c["sign_in"]) for c in laptop.json("connector", "list")] == [
        ("notes", "done")
    ]
