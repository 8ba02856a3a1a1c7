"""Every decision that Countersign makes. The bot, the workers and the commands only call into here."""

import os

# Set before any dependency is imported, and inherited by every process that we start.
os.environ.update(
    ANONYMIZED_TELEMETRY="False",
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    DO_NOT_TRACK="1",
)
