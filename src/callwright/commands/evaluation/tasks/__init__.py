"""Multi-step tasks with working tools. These names are all that a file of tasks needs."""

from callwright.client.tools import tool
from callwright.commands.evaluation.tasks.facts import ASKS, NOT_FOUND
from callwright.commands.evaluation.tasks.form import action, one, table, task

__all__ = ["ASKS", "NOT_FOUND", "action", "one", "table", "task", "tool"]
