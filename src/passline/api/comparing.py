"""`compare`: what changed between two packages. Also how a package keeps what a later comparison needs."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from passline.acceptance.baseline import Baseline, require_comparable, tallies_digest
from passline.acceptance.consistency import read_protocol
from passline.acceptance.results import Results
from passline.analysis.comparison import Comparison, changed_objects, compare_runs, object_changes
from passline.api.inputs import PathLike
from passline.base import digests
from passline.base.errors import Refusal, refusing_os_errors
from passline.metrics.bounds import Replicates
from passline.metrics.paired import Tally, UnitCounts
from passline.report.manifest import Manifest
from passline.tables.columns import Arrow

TALLIES, OUTCOMES = "tallies.parquet", "outcomes.parquet"
_OUTCOME_COLUMNS = ["point", "row", "frame", "label_id", "class", "status", "cause"]


@dataclass(frozen=True)
class Package:
    run: Baseline
    outcomes: bytes | None


@refusing_os_errors()
def compare(before: PathLike, after: PathLike, *, most_objects: int = 1_000) -> Comparison:
    """Compare two package folders, cell by cell. They must share the test set, the matching and the operating points.

    Up to `most_objects` newly missed objects are listed, and as many newly found; all are counted.
    """
    first, second = open_package(Path(before)), open_package(Path(after))
    test_set = second.run.results.test_set
    require_comparable(first.run, second.run.protocol, test_set.digest if test_set else None, f"{before} and {after}")
    return compare_packages(first, second, most_objects)


def compare_packages(before: Package, after: Package, most_objects: int) -> Comparison:
    if before.outcomes is None or after.outcomes is None:
        return compare_runs(before.run, after.run, None)
    changed = changed_objects(_label_outcomes(before.outcomes), _label_outcomes(after.outcomes))
    return compare_runs(before.run, after.run, object_changes(changed, most_objects))


def open_package(path: Path) -> Package:
    """Every file that is read must have the digest that the manifest gives it."""
    folder = path.parent if path.is_file() else path
    if not (folder / "manifest.json").is_file():
        raise Refusal(f"{path}: this is not a package. Give the folder that `passline run` wrote.")

    def read(name: str) -> bytes:
        content = (folder / name).read_bytes()
        if name not in manifest.files or digests.of_bytes(content) != manifest.files[name].digest:
            raise Refusal(f"{folder / name}: this file was changed after the run. Get the package again.")
        return content

    try:
        manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
        results = Results.model_validate_json(read("results.json"))
        tallies = _read_tallies(read(TALLIES))
    except (ValidationError, pa.ArrowException, KeyError, AttributeError):
        raise Refusal(f"{folder}: this package is damaged, or a later passline wrote it. Get it again.") from None
    if tallies_digest(tallies) != results.tallies_digest:
        raise Refusal(f"{folder / TALLIES}: this does not belong to results.json. Get the package again.")
    protocol = read_protocol(read("protocol.yaml"), str(folder / "protocol.yaml"))
    return Package(Baseline(protocol, results, tallies), read(OUTCOMES) if OUTCOMES in manifest.files else None)


def tallies_file(tallies: Mapping[str, Tally]) -> bytes:
    """A row for each measure, with a list in each column that its kind has."""
    kinds = {"units": pa.int64(), "counts": pa.int64(), **dict.fromkeys(("totals", "lowered", "raised"), pa.float64())}
    columns = {
        name: pa.array([vars(own).get(name) for own in tallies.values()], pa.large_list(kind))
        for name, kind in kinds.items()
    }
    sink = pa.BufferOutputStream()
    encodings = {"use_dictionary": False, "column_encoding": {"units.list.element": "DELTA_BINARY_PACKED"}}
    pq.write_table(
        pa.table({"measure": pa.array(tallies, pa.string()), **columns}), sink, compression="zstd", **encodings
    )
    return bytes(sink.getvalue())


def _read_tallies(content: bytes) -> dict[str, Tally]:
    table = pq.ParquetFile(pa.BufferReader(content)).read()
    tallies: dict[str, Tally] = {}
    for row, measure in enumerate(table["measure"].to_pylist()):
        kind = UnitCounts if table["units"][row].is_valid else Replicates
        tallies[measure] = kind(*(table[own.name][row].values.to_numpy() for own in fields(kind)))
    return tallies


def _label_outcomes(content: bytes) -> Arrow:
    return pq.read_table(pa.BufferReader(content), columns=_OUTCOME_COLUMNS, filters=[("kind", "=", "label")])
