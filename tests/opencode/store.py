"""OpenCode's database on disk, whose sessions a test writes as OpenCode would."""

import itertools
import json
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

from tests.fixtures import RECORDED, records

TABLES = RECORDED / "opencode" / "tables"
_NUMBERS = itertools.count()
_NOBODY_TO_ASK = [{"permission": "question", "pattern": "*", "action": "deny"}]


class Store:
    def __init__(self, folder, workspace):
        self.path = folder / "opencode.db"
        self.workspace = workspace
        self.clock = SimpleNamespace(now=time.time() - 3600)
        folder.mkdir(parents=True, exist_ok=True)
        for table in TABLES.iterdir():
            columns = ", ".join(records(table)[0])
            self.execute(f"CREATE TABLE IF NOT EXISTS {table.stem} ({columns})")

    @classmethod
    def recorded(cls, folder):
        store = cls(folder, None)
        for table in TABLES.iterdir():
            for row in records(table):
                store.insert(table.stem, **row)
        return store

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            return database.execute(statement, list(map(_stored, values))).fetchall()

    def insert(self, table, **row):
        marks = ", ".join("?" * len(row))
        self.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values()
        )

    def tick(self):
        """The time in milliseconds, which never repeats."""
        self.clock.now += 0.01
        return int(self.clock.now * 1000)

    def new_id(self, kind):
        return f"{kind}_{next(_NUMBERS):08}"

    def start(self, name="main", *, headless=False, directory=None, **columns):
        now = self.tick()
        self.insert(
            "session",
            id=name,
            directory=str(directory or self.workspace),
            permission=_NOBODY_TO_ASK if headless else None,
            time_created=now,
            time_updated=now,
            **columns,
        )
        return Session(self, name)


class Session:
    def __init__(self, store, name):
        self.store = store
        self.id = name

    def prompt(self, text, **more):
        """Returns the message's id."""
        return self._message({"role": "user"}, [{"type": "text", "text": text, **more}])

    def reply(self, text="", tokens=1000, finish="stop"):
        parts = [{"type": "text", "text": text}] if text else []
        self._reply(parts, tokens, finish=finish)

    def exchange(self, text):
        message = self.prompt(text)
        self.reply("Done.")
        return message

    def fail(self, name="APIError", **data):
        self._reply([], 0, error={"name": name, "data": data})

    def call(self, tool, arguments, output="", *, error=None, metadata=None):
        state = {"status": "completed", "output": output}
        if error:
            state = {"status": "error", "error": error}
        state |= {"input": arguments, "metadata": metadata}
        self._reply([self._tool(tool, state)], 1000, finish="tool-calls")

    def begin_reply(self):
        self._message({"role": "assistant"}, [])

    def begin_call(self, tool, arguments, metadata=None):
        state = {"status": "running", "input": arguments, "metadata": metadata}
        self._message({"role": "assistant"}, [self._tool(tool, state)])

    def undo(self, message):
        self._set_revert({"messageID": message})

    def redo(self):
        self._set_revert(None)

    def delete_from(self, first):
        """What the next prompt does after /undo."""
        store = self.store
        query = "SELECT id FROM message WHERE session_id = ? AND id >= ?"
        for (message,) in store.execute(query, self.id, first):
            store.execute("DELETE FROM message WHERE id = ?", message)
            store.execute("DELETE FROM part WHERE message_id = ?", message)
            self._log("message.removed", messageID=message)
        self._set_revert(None)

    def fork(self, name):
        fork = self.store.start(name)
        query = "SELECT id, time_created, data FROM message WHERE session_id = ?"
        for message, created, data in self.store.execute(query, self.id):
            rows = self.store.execute(
                "SELECT data FROM part WHERE message_id = ?", message
            )
            parts = [json.loads(part) for (part,) in rows]
            fork._message(json.loads(data), parts, created)
        return fork

    def _set_revert(self, revert):
        statement = "UPDATE session SET revert = ?, time_updated = ? WHERE id = ?"
        self.store.execute(statement, revert, self.store.tick(), self.id)

    def _tool(self, tool, state):
        call = self.store.new_id("call")
        return {"type": "tool", "tool": tool, "callID": call, "state": state}

    def _reply(self, parts, tokens, **outcome):
        data = {
            "role": "assistant",
            "providerID": "p",
            "modelID": "m",
            "tokens": {"input": tokens},
            "time": {"completed": self.store.tick() + 10},
        }
        self._message(data | outcome, parts)

    def _message(self, data, parts, created=None):
        store = self.store
        now = store.tick()
        created = created or now
        message = store.new_id("msg")
        data = data | {"time": data.get("time", {}) | {"created": created}}
        shared = {"session_id": self.id, "time_updated": now}
        store.insert("message", id=message, time_created=created, data=data, **shared)
        self._log("message.updated", info=data | {"id": message})
        for part in parts:
            key = store.new_id("prt")
            row = {"id": key, "message_id": message, "time_created": now, "data": part}
            store.insert("part", **row, **shared)
            self._log(
                "message.part.updated", part=part | {"id": key, "messageID": message}
            )
        return message

    def _log(self, kind, **data):
        event = {"aggregate_id": self.id, "type": f"{kind}.1", "data": data}
        self.store.insert("event", seq=self.store.new_id("seq"), **event)


def _stored(value):
    if isinstance(value, dict | list):
        return json.dumps(value)
    return value
