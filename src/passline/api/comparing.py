"""`compare`: what changed between two packages. Also how a package keeps what a later comparison needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import ValidationError

from passline.acceptance.baseline import Baseline, require_comparable
from passline.acceptance.consistency import read_protocol
from passline.acceptance.results import Results
from passline.analysis.comparison import Comparison, changed_objects, compare_runs, object_changes
from passline.api.inputs import PathLike
from passline.base import digests
from passline.base.errors import Refusal, refusing_os_errors
from passline.metrics.paired import Tally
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
    except (ValidationError, pa.ArrowException, KeyError):
        raise Refusal(f"{folder}: this package is damaged, or a later passline wrote it. Get it again.") from None
    for cell in (cell for clause in results.clauses for cell in clause.cells):
        if (
            cell.ratio
            and (own := tallies.get(str(cell.measure)))
            and (own.counts.sum(), own.totals.sum()) != cell.ratio
        ):
            raise Refusal(f"{folder / TALLIES}: this does not add up to results.json. Get the package again.")
    protocol = read_protocol(read("protocol.yaml"), str(folder / "protocol.yaml"))
    return Package(Baseline(protocol, results, tallies), read(OUTCOMES) if OUTCOMES in manifest.files else None)


def tallies_file(tallies: Mapping[str, Tally]) -> bytes:
    sizes = [own.units.size for own in tallies.values()]
    columns = {
        "measure": pa.DictionaryArray.from_arrays(
            np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), pa.array(list(tallies), pa.string())
        ),
        "unit": np.concatenate([np.empty(0, np.int64), *(own.units for own in tallies.values())]),
        "count": np.concatenate([np.empty(0, np.int64), *(own.counts for own in tallies.values())]),
        "total": np.concatenate([np.empty(0), *(own.totals for own in tallies.values())]),
    }
    sink = pa.BufferOutputStream()
    encodings = {"use_dictionary": ["measure", "count", "total"], "column_encoding": {"unit": "DELTA_BINARY_PACKED"}}
    pq.write_table(pa.table(columns), sink, compression="zstd", **encodings)
    return bytes(sink.getvalue())


def _read_tallies(content: bytes) -> dict[str, Tally]:
    table = pq.ParquetFile(pa.BufferReader(content)).read()
    runs = pc.run_end_encode(table["measure"].cast(pa.string()).combine_chunks())
    ends = runs.run_ends.to_numpy()[:-1]
    parts = (np.split(table[name].to_numpy(), ends) for name in ("unit", "count", "total"))
    return {measure: Tally(*columns) for measure, *columns in zip(runs.values.to_pylist(), *parts, strict=False)}


def _label_outcomes(content: bytes) -> Arrow:
    return pq.read_table(pa.BufferReader(content), columns=_OUTCOME_COLUMNS, filters=[("kind", "=", "label")])
