"""Keeps Chroma in line with the ledger, and rebuilds it unasked when it is damaged."""

from governance.app import App
from governance.errors import CountersignError, NotYet
from governance.ledger import audit, key_values, outbox
from governance.ledger.jobs import Job, Receipt
from governance.ledger.outbox import Message
from governance.memory import rebuilding
from governance.memory.index import DAMAGED, Indexer
from governance.memory.services import chroma_url
from governance.stack import chroma, supervisor

_START_SECONDS = 60
_CRASHING_SECONDS = 15
_RETRY_SECONDS = 300
_TELL_AGAIN_SECONDS = 3600
_LAST = "index_rebuilt"
_NOTICE = "The memory index (Chroma) was damaged, so I rebuilt it from the ledger. No memory was lost."


def update(app: App, job: Job) -> Receipt:
    url = chroma_url(app)
    if url and not chroma.answers(url):
        if _cannot_start(app, job):
            return _rebuild(app) or _index(app, job, url)
        return _index(app, job, url)
    receipt = _index(app, job, url)
    with app.ledger.read() as tx:
        is_damaged = key_values.get(tx, DAMAGED)
    if url and is_damaged:
        return _rebuild(app) or receipt
    return receipt


def _index(app: App, job: Job, url: str | None) -> Receipt:
    with app.home.lock("index"):
        indexer = Indexer(app.ledger, url, app.settings.embedding_model)
        return indexer.run(thorough=job.attended)


def _cannot_start(app: App, job: Job) -> bool:
    """Raises NotYet while it may still be starting."""
    if job.attended:
        return False
    waited = app.ledger.clock() - job.created_at
    is_ours = rebuilding.runs_own_chroma(app.home)
    is_crashing = is_ours and "chroma" not in supervisor.parts(app.home)
    if waited < _CRASHING_SECONDS or (waited < _START_SECONDS and not is_crashing):
        raise NotYet("Chroma may still be starting", 2)
    return is_ours


def _rebuild(app: App) -> Receipt | None:
    """None if a rebuild has failed only a moment ago."""
    with app.ledger.write() as tx:
        last = key_values.get(tx, _LAST, {})
        if 0 <= tx.now - last.get("failed_at", 0) < _RETRY_SECONDS:
            return None
    try:
        receipt = rebuilding.rebuild(app.home, app.settings, app.ledger)
    except CountersignError as error:
        receipt = {"waiting": str(error)}
    with app.ledger.write() as tx:
        if key_values.get(tx, DAMAGED) or not chroma.answers(chroma_url(app) or ""):
            key_values.put(tx, _LAST, last | {"failed_at": tx.now})
            return receipt
        audit.record(tx, "index.rebuilt", "memory")
        if not 0 <= tx.now - last.get("told_at", 0) < _TELL_AGAIN_SECONDS:
            key_values.put(tx, _LAST, {"told_at": tx.now})
            outbox.add(tx, Message(_NOTICE), can_wait=True)
    return receipt | {"report": _NOTICE}
