"""Commands that are meant to keep running. Nobody waits for the end of a server or a watcher."""

import re

_MEANT_TO_LAST = re.compile(
    r"\b(?:(?:npm|pnpm|yarn|bun)(?: run)?|next|nuxt|astro|wrangler|make) (?:dev|start|preview)\b"
    r"|(?<![\w/.-])(?:serve|runserver|http\.server|uvicorn|gunicorn|nodemon|port-forward)(?![\w/.-])"
    r"|\b(?:flask run|streamlit run|rails s(?:erver)?|compose up|tail -[fF]|vite(?! build))\b"
    r"|\bserver\.(?:js|ts|py)\b"
)


def is_server(command: str) -> bool:
    return bool(_MEANT_TO_LAST.search(command[:500]))
