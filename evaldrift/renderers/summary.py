"""A whole report as Markdown."""

from evaldrift.renderers.markdown import MAX_SUMMARY_BYTES, render_markdown
from evaldrift.renderers.overview import sections_of
from evaldrift.report import Report


def render_summary(report: Report) -> str:
    return render_markdown(sections_of(report), MAX_SUMMARY_BYTES)
