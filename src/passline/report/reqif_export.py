"""The table of requirements as ReqIF 1.2, with derived_from as relations."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any

from reqif.models.reqif_core_content import ReqIFCoreContent
from reqif.models.reqif_data_type import ReqIFDataTypeDefinitionString, ReqIFDataTypeDefinitionXHTML
from reqif.models.reqif_namespace_info import ReqIFNamespaceInfo
from reqif.models.reqif_req_if_content import ReqIFReqIFContent
from reqif.models.reqif_reqif_header import ReqIFReqIFHeader
from reqif.models.reqif_spec_hierarchy import ReqIFSpecHierarchy
from reqif.models.reqif_spec_object import ReqIFSpecObject, SpecObjectAttribute
from reqif.models.reqif_spec_object_type import ReqIFSpecObjectType, SpecAttributeDefinition
from reqif.models.reqif_spec_relation import ReqIFSpecRelation
from reqif.models.reqif_spec_relation_type import ReqIFSpecRelationType
from reqif.models.reqif_specification import ReqIFSpecification
from reqif.models.reqif_specification_type import ReqIFSpecificationType
from reqif.models.reqif_types import SpecObjectAttributeType
from reqif.reqif_bundle import ReqIFBundle
from reqif.unparser import ReqIFUnparser

from passline import __version__
from passline.base import digests
from passline.protocol.schema import Protocol
from passline.report.wording import printable
from passline.report.workbooks import Table, Value

_STANDARD_NAMES = {"ID": "ReqIF.ForeignID", "Text": "ReqIF.Text"}
_ONE_LINE = ("ID", "Verdict", "Overall verdict", "Report ID")
_AS_RELATIONS = "Derived from"


def as_reqif(protocol: Protocol, table: Table, now: str) -> bytes:
    """`now` is in ISO 8601."""
    bundle = ReqIFBundle.create_empty(None, None)
    bundle.namespace_info = ReqIFNamespaceInfo.create_default()
    bundle.req_if_header = ReqIFReqIFHeader(
        identifier=_identifier("header", protocol.id, now),
        creation_time=now,
        req_if_tool_id=f"passline {__version__}",
        req_if_version="1.0",
        source_tool_id=f"passline {__version__}",
        # The library escapes no angle bracket here, so the protocol's title goes on the specification.
        title=f"Trace of report {table.rows[0]['Report ID']}",
    )
    headings = [heading for heading in table.headings if heading != _AS_RELATIONS]
    bundle.core_content = ReqIFCoreContent(
        ReqIFReqIFContent(
            data_types=[
                ReqIFDataTypeDefinitionString(**_named("String", now), max_length="10000"),
                ReqIFDataTypeDefinitionXHTML(**_named("XHTML", now), is_self_closed=True),
            ],
            spec_types=[
                ReqIFSpecObjectType(
                    **_named("Requirement", now), attribute_definitions=[_definition(own, now) for own in headings]
                ),
                ReqIFSpecRelationType(**_named(_AS_RELATIONS, now)),
                ReqIFSpecificationType(**_named("Trace", now), is_self_closed=True),
            ],
            spec_objects=[_object(protocol, row, headings, now) for row in table.rows],
            spec_relations=_relations(protocol, now),
            specifications=[_specification(protocol, now)],
        )
    )
    return str(ReqIFUnparser.unparse(bundle)).encode()


def _identifier(*names: str) -> str:
    """The same in every export, so that a tool updates what it imported before and does not add it again."""
    return "passline-" + digests.of_bytes(json.dumps(names).encode()).removeprefix("sha256:")[:32]


def _named(name: str, now: str) -> dict[str, Any]:
    return {"identifier": _identifier(name), "long_name": _STANDARD_NAMES.get(name, name), "last_change": now}


def _definition(heading: str, now: str) -> SpecAttributeDefinition:
    kind = "String" if heading in _ONE_LINE else "XHTML"
    return SpecAttributeDefinition(
        SpecObjectAttributeType[kind.upper()], datatype_definition=_identifier(kind), **_named(heading, now)
    )


def _object(protocol: Protocol, row: Mapping[str, Value], headings: list[str], now: str) -> ReqIFSpecObject:
    return ReqIFSpecObject(
        identifier=_identifier("requirement", protocol.id, str(row["ID"])),
        attributes=[_value(heading, printable(str(row[heading]))) for heading in headings if row[heading]],
        spec_object_type=_identifier("Requirement"),
        last_change=now,
    )


def _value(heading: str, text: str) -> SpecObjectAttribute:
    if heading in _ONE_LINE:
        return SpecObjectAttribute(SpecObjectAttributeType.STRING, _identifier(heading), text)
    markup = f"<xhtml:div>{'<xhtml:br/>'.join(map(escape, text.splitlines()))}</xhtml:div>"
    return SpecObjectAttribute(SpecObjectAttributeType.XHTML, _identifier(heading), markup)


def _relations(protocol: Protocol, now: str) -> list[ReqIFSpecRelation]:
    return [
        ReqIFSpecRelation(
            identifier=_identifier("relation", protocol.id, name, parent),
            relation_type_ref=_identifier(_AS_RELATIONS),
            source=_identifier("requirement", protocol.id, name),
            target=_identifier("requirement", protocol.id, parent),
            last_change=now,
        )
        for name, requirement in protocol.requirements.items()
        for parent in requirement.derived_from
    ]


def _specification(protocol: Protocol, now: str) -> ReqIFSpecification:
    entries = [
        ReqIFSpecHierarchy(
            identifier=_identifier("entry", protocol.id, name),
            spec_object=_identifier("requirement", protocol.id, name),
            level=1,
            last_change=now,
        )
        for name in protocol.requirements
    ]
    return ReqIFSpecification(
        identifier=_identifier("specification", protocol.id),
        long_name=printable(protocol.title),
        last_change=now,
        specification_type=_identifier("Trace"),
        children=entries,
    )
