"""Reading and admitting everything that a run is judged on."""

from collections.abc import Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module

from passline.acceptance.admission import check_build, check_configuration, check_distinct
from passline.acceptance.bench import Bench
from passline.acceptance.evaluation import Provenance
from passline.acceptance.measurements import table_of
from passline.acceptance.measures.metric import Evidence
from passline.acceptance.plausibility import check_fit
from passline.acceptance.results import Finding
from passline.acceptance.study import Study
from passline.api.inputs import open_test_set
from passline.api.protocols import OpenProtocol
from passline.base import digests
from passline.base.compiled import side_by_side, start_kernels
from passline.base.errors import Refusal, choices
from passline.formats import sources
from passline.formats.sources import Source
from passline.protocol.loading import load_build_record
from passline.protocol.schema import Protocol
from passline.report.manifest import Input
from passline.tables.building import build_detections
from passline.tables.records import Reading, Records


@dataclass(frozen=True, kw_only=True)
class Given:
    """What the user named."""

    test_set: Source | None
    detections: Source | None
    frames: Source | None
    measurements: Mapping[str, Source]
    conditions: Mapping[str, Mapping[str, Source]] = field(default_factory=dict)
    """Detections by condition, then level."""
    build_yaml: bytes | None
    build_name: str = "build record"
    labels_as: Reading = field(default_factory=Reading)
    detections_as: Reading = field(default_factory=Reading)


def gather(opened: OpenProtocol, given: Given) -> tuple[Evidence, Provenance, list[Input]]:
    protocol = opened.protocol
    _check_complete(protocol, given)
    disturbed = _disturbed_runs(protocol, given)
    named = {"test set": given.test_set, "frames": given.frames, "detections": given.detections}
    named |= {f"measurements: {name}": source for name, source in given.measurements.items()}
    named |= {f"detections: {name} {level}": source for (name, level), source in disturbed.items()}
    with ThreadPoolExecutor(1) as pool:
        hashing = {role: pool.submit(_input, role, source) for role, source in named.items() if source is not None}
        evidence, provenance = _boxes(opened, given, disturbed, pool)
        tables = {}
        for name in protocol.measurements:
            sheet = sources.read_table(given.measurements[name])
            tables[name] = table_of(protocol, name, sheet.source, sheet.columns, sheet.lines)
        inputs = {role: future.result() for role, future in hashing.items()}
    by_level = {(name, level): inputs[f"detections: {name} {level}"].digest for name, level in disturbed}
    for nominal in evidence.conditions.keys() - disturbed.keys():
        by_level[nominal] = inputs["detections"].digest
    provenance = replace(
        provenance,
        detections_digest=inputs["detections"].digest if evidence.bench else None,
        table_digests={name: inputs[f"measurements: {name}"].digest for name in tables},
        condition_digests=by_level,
    )
    return replace(evidence, tables=tables), provenance, list(inputs.values())


def _disturbed_runs(protocol: Protocol, given: Given) -> dict[tuple[str, str], Source]:
    runs = {}
    for name, levels in given.conditions.items():
        if name not in protocol.conditions:
            raise Refusal(f"The protocol has no condition called '{name}'. {choices(name, protocol.conditions)}")
        for level, source in levels.items():
            if str(level) not in protocol.conditions[name].levels:
                raise Refusal(f"{name} has no level '{level}'. {choices(str(level), protocol.conditions[name].levels)}")
            if str(level) == protocol.conditions[name].nominal:
                raise Refusal(f"{name} {level} is the nominal level, which --detections stands for. Leave it out.")
            runs[name, str(level)] = source
    return runs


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


def _boxes(
    opened: OpenProtocol, given: Given, disturbed: Mapping[tuple[str, str], Source], pool: Executor
) -> tuple[Evidence, Provenance]:
    protocol = opened.protocol
    provenance = Provenance(protocol_digest=opened.digest, agreement_id=opened.agreement_id)
    if given.test_set is None or given.detections is None or not protocol.method:
        return Evidence(None, {}), provenance
    record = None if given.build_yaml is None else load_build_record(given.build_yaml, given.build_name)
    open_set = partial(open_test_set, given.test_set, given.frames, given.labels_as, protocol.test_set.digest)
    method, reading = protocol.method, given.detections_as

    def prepare() -> tuple[Future[str], Study]:
        test_set = open_set()
        prepared = pool.submit(lambda: test_set.digest), Study(protocol, method, test_set.labels)
        # Slow to import, and this thread would only wait for the detections.
        start_kernels()
        import_module("scipy.special")
        return prepared

    read = partial(sources.read_detections, given.detections, reading, _detection_attributes(protocol))
    prepared, records = side_by_side(prepare, read)
    digest, study = prepared
    bench, blockers = _admit(study, records, reading)
    del records
    conditions = {(name, own.nominal): bench for name, own in protocol.conditions.items() if own.nominal}
    for level, source in disturbed.items():
        conditions[level], doubts = open_bench(study, source, given.detections_as)
        blockers += [own.model_copy(update={"text": f"At {' '.join(level)}: {own.text}"}) for own in doubts]
    check_distinct(bench.detections, {level: own.detections for level, own in conditions.items()})
    build_digest = digests.of_bytes(given.build_yaml or b"")
    return Evidence(bench, {}, conditions), replace(
        provenance,
        test_set_digest=digest.result(),
        declared=given.labels_as.declared("labels") | given.detections_as.declared("detections"),
        blockers=tuple(blockers),
        build=check_build(record, given.build_name, build_digest, study, bench.detections) if record else None,
    )


def open_bench(study: Study, source: Source, reading: Reading) -> tuple[Bench, list[Finding]]:
    """One detections file, admitted; and what about it must block a PASS."""
    return _admit(study, sources.read_detections(source, reading, _detection_attributes(study.protocol)), reading)


def _admit(study: Study, records: Records, reading: Reading) -> tuple[Bench, list[Finding]]:
    detections = build_detections(records, study.labels, reading)
    if study.protocol.configuration:
        check_configuration(study.protocol.configuration, detections, study.labels.frames, records.locate)
    return Bench(study, detections), check_fit(study.labels, detections, reading.box_layout or records.layout)


def _detection_attributes(protocol: Protocol) -> set[str]:
    conditions = [condition for members in protocol.strata.values() for condition in members.values()]
    conditions += [exclusion.where for exclusion in protocol.exclusions if exclusion.detections]
    return {name.removeprefix("object.") for own in conditions for name in own if name.startswith("object.")}


def _input(role: str, source: Source) -> Input:
    digest, size = sources.digest_of(source)
    path = sources.path_of(source)
    return Input(role=role, name=path.name if path else "(in memory)", digest=digest, size=size)
