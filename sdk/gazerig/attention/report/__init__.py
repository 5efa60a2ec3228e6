"""A saved log as one page."""

from gazerig.attention.report.page import render_page
from gazerig.attention.report.summary import Summary, summarize

__all__ = ["Summary", "render_page", "summarize"]
