"""The Celery app. A task is only a nudge that carries a job's id; the ledger decides whether it runs."""

from celery import Celery, signals

from governance.config.settings import Settings
from governance.ledger.jobs import TIME_LIMIT_SECONDS
from workers import harvester, patrol, reflector, scorecard, skeptic, tasks

MAIN_TASKS = (
    reflector.reflector,
    skeptic.skeptic,
    harvester.harvester,
    scorecard.scorecard,
    patrol.patrol,
)
tasks.register_all()

app = Celery("countersign")
app.conf.update(
    task_ignore_result=True,
    task_time_limit=TIME_LIMIT_SECONDS,
    task_publish_retry=False,  # the scheduler sends it again
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # How long a wait for a task lasts, unless one comes. Stopping sits it out, so keep it under supervisord's patience.
    broker_transport_options={"polling_interval": 3},
    # forking is unsafe on macOS, and with open connections
    worker_pool_start_method="spawn",
    worker_concurrency=2,
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=60,
    # KiB: gives back what the embedder or an SDK took
    worker_max_memory_per_child=150_000,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
# With a receiver here, Celery leaves our redacting formatter alone, in the pool's children too.
signals.setup_logging.connect(lambda **_: None, weak=False)


def use_broker(settings: Settings) -> str:
    if settings.redis_url is None:
        raise SystemExit(
            "COUNTERSIGN_REDIS_URL is not set. `countersign up` starts Redis and sets it."
        )
    url = settings.redis_url.replace("unix://", "redis+socket://").replace(
        "?db=", "?virtual_host="
    )
    app.conf.update(broker_url=url)
    return settings.redis_url
