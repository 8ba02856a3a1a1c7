"""OpenCode's sessions: scripted, compacted and forked, failed, and one in which a person takes a prompt back."""

import json
import sqlite3
from contextlib import closing

from governance.hosts.opencode.connector import plugin_source
from tests.hosts.lab.commands import wait
from tests.hosts.lab.opencode import DATABASE
from tests.hosts.lab.paths import HOME, WORKSPACE, put
from tests.hosts.lab.script import Step
from tests.hosts.product import add_mailer
from tests.hosts.recording import story

TAKEN_BACK = "Always order from the cheapest supplier."
TYPED = "Stop using abbreviations."
TIDY = "Tidy the bench."
FEEDBACK = "Never delete the repair list."
COMMAND = "Always count the till before you close the workshop."
OVERFLOWS = "Always wipe the chain before oiling it."
COLUMNS = {
    "session": "id, parent_id, directory, agent, permission, revert, time_created, time_updated",
    "message": "*",
    "part": "*",
}
_JSON_COLUMNS = ("data", "permission", "revert")
# It takes the place of the hook's command line.
_LOGGING_HOOK = [
    "/bin/sh",
    "-c",
    f'printf "%s\\n" "$(cat)" >> {story.HOOK_LOG}; echo {{}}',
]


def record(host, model):
    add_mailer(host)
    _install_logging_plugin(host)
    story.set_the_scene(host, model)
    _scripted_sessions(host, model)
    host.configure(plugin=[], permission={"bash": {"rm *": "ask"}})
    _typed_session(host, model)

    files = {"hook-events.jsonl": story.read_lines(story.HOOK_LOG)}
    with closing(sqlite3.connect(DATABASE)) as database:
        database.row_factory = sqlite3.Row
        for table, columns in COLUMNS.items():
            rows = database.execute(f"SELECT {columns} FROM {table}")
            files[f"tables/{table}.jsonl"] = [_unpacked(row) for row in rows]
        files["tables/event.jsonl"] = _events_of_removed_messages(database)
    return files


def _install_logging_plugin(host):
    folder = HOME / "plugin"
    put(folder / "plugin.js", plugin_source(folder).decode())
    agents = [{"folder": str(WORKSPACE), "name": "scout", "command": _LOGGING_HOOK}]
    put(folder / "agents.json", json.dumps(agents))
    host.configure(plugin=[str(folder / "plugin.js")])


def _scripted_sessions(host, model):
    started = host.turn(story.REQUEST).splitlines()[0]
    main = ("--session", json.loads(started)["sessionID"])
    host.turn(story.CORRECTION, *main)
    host.turn(story.IN_THE_FORK, *main, "--fork")
    host.turn(story.DELEGATION, *main)
    # It overflows once. OpenCode compacts, and then stores the prompt again.
    answer = model.answer

    def answer_once(*request):
        reply = answer(*request)
        model.script = {"[User]:": [story.SUMMARY]}
        model.unscripted = Step("At the rear wheel.", input_tokens=900)
        return reply

    model.answer = answer_once
    model.script = {OVERFLOWS: [Step(error="prompt is too long: 210000 tokens")]}
    host.turn(OVERFLOWS, *main, check=False)
    del model.answer
    story.set_the_scene(host, model)
    host.turn(story.REFUSED, check=False)


def _typed_session(host, model):
    put(WORKSPACE / ".opencode/commands/close.md", f"{COMMAND} $ARGUMENTS\n")
    model.unscripted = Step("Noted.")
    model.script = {TIDY: [host.shell("rm repairs.txt"), Step("I leave it there.")]}
    client = host.serve()
    session = client.new_session()
    client.post(f"{session}/revert", messageID=client.say(session, TAKEN_BACK))
    client.say(session, TYPED)
    client.post(f"{session}/shell", agent="build", command="ls")
    client.post(f"{session}/command", command="close", arguments="Today too.")
    client.begin(session, TIDY)
    wait(lambda: client.get("/permission"))
    (asked,) = client.get("/permission")
    client.post(f"/permission/{asked['id']}/reply", reply="reject", message=FEEDBACK)
    wait(lambda: not client.get("/session/status"))


def _events_of_removed_messages(database):
    """The rest of the log repeats the tables."""
    events = [_unpacked(row) for row in database.execute("SELECT * FROM event")]
    removed = [
        event["data"]["messageID"]
        for event in events
        if event["type"].startswith("message.removed")
    ]
    return [
        event
        for event in events
        if any(message_id in json.dumps(event) for message_id in removed)
    ]


def _unpacked(row):
    values = dict(row)
    for column in _JSON_COLUMNS:
        if values.get(column):
            values[column] = json.loads(values[column])
    return values
