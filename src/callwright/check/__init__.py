"""Finds out what a model and its server support, by asking them."""

from callwright.check.report import Finding, Report
from callwright.check.runner import run_check

__all__ = ["Finding", "Report", "run_check"]
