"""Fills the templates. Every value is escaped, so users' text stays text."""

from functools import cache

import jinja2

from passline.acceptance.results import Results, Review
from passline.base.bundled import bundled
from passline.protocol.schema import Protocol
from passline.report.manifest import Manifest, RunRecord


def report_html(protocol: Protocol, results: Results, run: RunRecord, manifest: Manifest, paged: bool) -> str:
    return _environment().get_template("report.html").render(protocol=protocol, results=results)


def agreement_html(protocol: Protocol, review: Review, manifest: Manifest, agreement_id: str) -> str:
    return _environment().get_template("agreement.html").render(protocol=protocol, agreement_id=agreement_id)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(loader=jinja2.FileSystemLoader(bundled("templates")), autoescape=True)
