"""Has an agent on another node answer a prompt, by a job that runs there."""

import time

from governance.errors import CountersignError
from governance.evals.stand_in import StandIn
from governance.ledger import jobs, nodes
from governance.ledger.jobs import Job, Receipt
from governance.models.budget import Amount
from governance.models.gateway import Said

JOB = "stand_in"
_PATIENCE_SECONDS = 600


def ask(stand_in: StandIn, parent: Job, prompt: str) -> Said:
    ledger, node = stand_in.ledger, stand_in.fleet.node_of(stand_in.agent)
    with ledger.write() as tx:
        if why := nodes.why_closed(tx, node, "model") or nodes.why_not_sent(tx):
            raise CountersignError(why)
        deadline = tx.now + _PATIENCE_SECONDS
        number = jobs.add(tx, JOB, stand_in.agent, {"prompt": prompt, "until": deadline}, parent=parent)
    while True:
        with ledger.read() as tx:
            job, why = jobs.get(tx, number), nodes.why_closed(tx, node, "model")
        if job.receipt and "text" in job.receipt:
            return Said(job.receipt["text"], Amount(job.receipt["usd"], job.receipt["tokens"]), job.receipt["seconds"])
        if job.finished or why or tx.now > deadline:
            raise CountersignError(job.error or why or f"node {node} did not answer in time")
        time.sleep(0.2)


def answer(stand_in: StandIn, job: Job) -> Receipt:
    if stand_in.ledger.clock() > job.args.get("until", 0):
        raise CountersignError("nobody waits for this answer: only the scorecard asks for one")
    said = stand_in.answer(job, job.args["prompt"])
    return {"text": said.text, "usd": said.cost.usd, "tokens": said.cost.tokens, "seconds": said.seconds}
