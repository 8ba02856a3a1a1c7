"""A Hermes profile on disk, whose sessions a test writes as Hermes would."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime

from tests.fixtures import RECORDED, records

TABLES = RECORDED / "hermes" / "tables"
LOOP = "agent.conversation_loop"
CONFIG = "# my settings\nmodel:\n  default: m  # the cheap one\n"


class Profile:
    def __init__(self, home):
        self.home = home
        self.config = home / "config.yaml"
        self.now = time.time() - 3600
        (home / "logs").mkdir(parents=True, exist_ok=True)
        self.config.write_text(CONFIG)
        self.execute("PRAGMA journal_mode = WAL")
        for table in ("sessions", "messages"):
            _, *columns = records(TABLES / f"{table}.jsonl")[0]
            key = "id TEXT PRIMARY KEY"
            if table == "messages":
                key = "id INTEGER PRIMARY KEY AUTOINCREMENT"
            self.execute(
                f"CREATE TABLE IF NOT EXISTS {table} ({key}, {', '.join(columns)})"
            )

    @classmethod
    def recorded(cls, home):
        profile = cls(home)
        for table in ("sessions", "messages"):
            for row in records(TABLES / f"{table}.jsonl"):
                profile.insert(table, **row)
        for entry in records(RECORDED / "hermes" / "lines.jsonl"):
            profile.append(entry["file"], entry["line"])
        return profile

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.home / "state.db")) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(statement, values)

    def insert(self, table, **row):
        marks = ", ".join("?" * len(row))
        statement = f"INSERT OR IGNORE INTO {table} ({', '.join(row)}) VALUES ({marks})"
        self.execute(statement, *row.values())

    def append(self, file, line):
        with (self.home / file).open("a") as opened:
            print(line, file=opened)

    def start(self, session="main", source="tui", **columns):
        self.insert(
            "sessions",
            id=session,
            source=source,
            started_at=self.now,
            rewind_count=0,
            **columns,
        )

    def start_chat(self, sender, chat_type="dm", source="telegram", key=None):
        key = key or f"agent:main:{source}:{chat_type}:{sender}"
        self.start(
            source=source,
            user_id=sender,
            chat_id=sender,
            chat_type=chat_type,
            session_key=key,
        )

    def write(self, role, content, session="main", after=5, **columns):
        self.now += after
        row = {"timestamp": self.now, "active": 1, "compacted": 0} | columns
        self.insert("messages", session_id=session, role=role, content=content, **row)

    def exchange(self, prompt, session="main"):
        self.write("user", prompt, session)
        self.write("assistant", "Done.", session)

    def call(self, tool, arguments, result=None, session="main", after=5):
        call_id = f"call_{self.now}"
        function = {"name": tool, "arguments": json.dumps(arguments)}
        calls = json.dumps([{"id": call_id, "function": function}])
        self.write("assistant", "", session, after, tool_calls=calls)
        if result is None:
            return
        if not isinstance(result, str):
            result = json.dumps(result)
        self.write("tool", result, session, after, tool_call_id=call_id, tool_name=tool)

    def schedule(self, *jobs):
        (self.home / "cron").mkdir(exist_ok=True)
        (self.home / "cron/jobs.json").write_text(json.dumps({"jobs": jobs}))

    def end_run(self, job, error=None, seconds=10):
        """The scheduler's own record of a run that took so long, and has just ended."""
        times = [
            datetime.fromtimestamp(at).astimezone().isoformat()
            for at in (self.now - seconds, self.now + 1)
        ]
        status = "failed" if error else "completed"
        self.now += 60
        file = self.home / "cron/executions.db"
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS executions (job_id, claimed_at, finished_at, status, error)"
            )
            database.execute(
                "INSERT INTO executions VALUES (?, ?, ?, ?, ?)",
                (job, *times, status, error),
            )

    def log(self, level, message, session="main", ahead=0, logger=LOOP):
        self.now += 1
        local = datetime.fromtimestamp(self.now + ahead).astimezone()
        self.append(
            "logs/agent.log",
            f"{local:%Y-%m-%d %H:%M:%S},000 {level} [{session}] {logger}: {message}",
        )
