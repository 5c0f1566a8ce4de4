"""Prefect flows over barehand's DVC graph."""

import barehand  # noqa: F401  (turns Prefect's telemetry off before Prefect is imported)
