"""The one source of truth: schema, migrations, audit trail, outbox, jobs, schedules and incidents."""
