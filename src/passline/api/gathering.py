"""Reading and admitting everything that a run is judged on."""

from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from passline.acceptance.admission import check_build, check_configuration
from passline.acceptance.bench import Bench
from passline.acceptance.evaluation import Provenance
from passline.acceptance.measurements import table_of
from passline.acceptance.measures.metric import Evidence
from passline.acceptance.plausibility import check_fit
from passline.acceptance.study import Study
from passline.api.inputs import open_test_set
from passline.api.protocols import OpenProtocol
from passline.base import digests
from passline.base.errors import Refusal, choices
from passline.formats import sources
from passline.formats.sources import Source
from passline.protocol.loading import load_build_record
from passline.protocol.schema import Protocol
from passline.report.manifest import Input
from passline.tables.building import build_detections
from passline.tables.records import Reading


@dataclass(frozen=True, kw_only=True)
class Given:
    """What the user named."""

    test_set: Source | None
    detections: Source | None
    frames: Source | None
    measurements: Mapping[str, Source]
    build_yaml: bytes | None
    build_name: str = "build record"
    labels_as: Reading = field(default_factory=Reading)
    detections_as: Reading = field(default_factory=Reading)


def gather(opened: OpenProtocol, given: Given) -> tuple[Evidence, Provenance, list[Input]]:
    protocol = opened.protocol
    _check_complete(protocol, given)
    named = {"test set": given.test_set, "frames": given.frames, "detections": given.detections}
    named |= {f"measurements: {name}": source for name, source in given.measurements.items()}
    with ThreadPoolExecutor(1) as pool:
        hashing = {role: pool.submit(_input, role, source) for role, source in named.items() if source is not None}
        bench, provenance = _boxes(opened, given, pool)
        tables = {}
        for name in protocol.measurements:
            sheet = sources.read_table(given.measurements[name])
            tables[name] = table_of(protocol, name, sheet.source, sheet.columns, sheet.lines)
        inputs = {role: future.result() for role, future in hashing.items()}
    provenance = replace(
        provenance,
        detections_digest=inputs["detections"].digest if bench else None,
        table_digests={name: inputs[f"measurements: {name}"].digest for name in tables},
    )
    return Evidence(bench, tables), provenance, list(inputs.values())


def _check_complete(protocol: Protocol, given: Given) -> None:
    boxes = {"--test-set": given.test_set, "--detections": given.detections}
    if protocol.classes and (missing := [option for option, source in boxes.items() if source is None]):
        raise Refusal(f"This protocol is about boxes. Give {' and '.join(missing)}.")
    if not protocol.classes and any(source is not None for source in (*boxes.values(), given.frames, given.build_yaml)):
        raise Refusal("This protocol has only clauses on measurement tables. Give --measurements and nothing else.")
    for name in given.measurements.keys() - protocol.measurements.keys():
        raise Refusal(f"The protocol has no measurements called '{name}'. {choices(name, protocol.measurements)}")
    for name in protocol.measurements:
        if name not in given.measurements:
            raise Refusal(f"The protocol needs the table '{name}'. Add --measurements {name}=FILE.")


def _boxes(opened: OpenProtocol, given: Given, pool: Executor) -> tuple[Bench | None, Provenance]:
    protocol = opened.protocol
    provenance = Provenance(protocol_digest=opened.digest, agreement_id=opened.agreement_id)
    if given.test_set is None or given.detections is None or not protocol.method or not protocol.configuration:
        return None, provenance
    record = None if given.build_yaml is None else load_build_record(given.build_yaml, given.build_name)
    test_set = open_test_set(given.test_set, given.frames, given.labels_as, protocol.test_set.digest)
    digest = pool.submit(lambda: test_set.digest)
    study = Study(protocol, protocol.method, test_set.labels)
    records = sources.read_detections(given.detections, given.detections_as, _detection_attributes(protocol))
    detections = build_detections(records, test_set.labels, given.detections_as)
    check_configuration(protocol.configuration, detections, test_set.labels.frames, records.locate)
    return Bench(study, detections), replace(
        provenance,
        test_set_digest=digest.result(),
        declared=given.labels_as.declared("labels") | given.detections_as.declared("detections"),
        blockers=tuple(check_fit(test_set.labels, detections, given.detections_as.box_layout or records.layout)),
        build=record
        and check_build(record, given.build_name, digests.of_bytes(given.build_yaml or b""), study, detections),
    )


def _detection_attributes(protocol: Protocol) -> set[str]:
    conditions = [condition for members in protocol.strata.values() for condition in members.values()]
    conditions += [exclusion.where for exclusion in protocol.exclusions if exclusion.detections]
    return {name.removeprefix("object.") for own in conditions for name in own if name.startswith("object.")}


def _input(role: str, source: Source) -> Input:
    digest, size = sources.digest_of(source)
    path = sources.path_of(source)
    return Input(role=role, name=path.name if path else "(in memory)", digest=digest, size=size)
