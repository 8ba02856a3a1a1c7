"""One Celery task for each job. A task only hands a job's id to the ledger's runner."""

from collections.abc import Callable
from functools import cache

from celery import Task, shared_task

from governance.reloading import ReloadingApp
from governance.wiring import load_features

# By a job's name. The combined worker fills it, since its jobs must not run in the thread that receives them.
HANDED_TO: dict[str, Callable[[int], None]] = {}


@cache
def reloading_app() -> ReloadingApp:
    return ReloadingApp()


def task_name(job_name: str) -> str:
    return f"countersign.{job_name}"


def run_job(job_id: int) -> None:
    reloading_app().current(fresh=True).runner.run(job_id)


@cache
def task_for(job_name: str) -> "Task[[int], None]":
    def receive(job_id: int) -> None:
        HANDED_TO.get(job_name, run_job)(job_id)

    return shared_task(name=task_name(job_name))(receive)


def register_all() -> None:
    """The five main jobs have a module each. This covers the others too."""
    for job_name in load_features().jobs():
        task_for(job_name)
