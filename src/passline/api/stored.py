"""Reading a package folder against its own manifest. Only `verify` shows that it is the one that was signed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from pydantic import ValidationError

from passline.acceptance.audit import contradictions
from passline.acceptance.consistency import read_protocol
from passline.acceptance.results import Results
from passline.base import digests
from passline.base.compiled import in_threads
from passline.base.errors import Refusal, some_of
from passline.protocol.schema import Protocol
from passline.report.manifest import FileFacts, Manifest

_PROTOCOL, _RESULTS = "protocol.yaml", "results.json"


@dataclass(frozen=True)
class Stored:
    protocol: Protocol
    results: Results
    files: Mapping[str, bytes]
    """Those that were to be read, where the package has them."""
    listed: Mapping[str, FileFacts]


def read_stored(folder: Path, check: Collection[str] | None = None, read: Collection[str] = ()) -> Stored:
    """Checks and keeps the protocol, the results and the files to `read`. Those to `check` are never held in memory.

    By default it checks every file that the manifest lists.
    """
    if not (folder / "manifest.json").is_file():
        raise not_a_package(folder)
    try:
        listed = Manifest.model_validate_json((folder / "manifest.json").read_bytes()).files
        kept = {_PROTOCOL, _RESULTS, *(listed.keys() & read)}
        wanted = kept | {name for name in listed if check is None or name in check}
        present = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
        at_hand = {name: present[name] for name in wanted & present.keys() & listed.keys()}
        files = {name: at_hand[name].read_bytes() for name in kept & at_hand.keys()}
        intact = {name for name, content in files.items() if digests.of_bytes(content) == listed[name].digest}
        intact |= unchanged({name: at_hand[name] for name in at_hand.keys() - kept}, listed)
        if wanted - intact:
            raise altered(folder, f"Changed or missing: {some_of(sorted(wanted - intact))}.")
        results = Results.model_validate_json(files[_RESULTS])
    except ValidationError:
        raise Refusal(f"{folder}: this package is damaged, or a later passline wrote it. Get it again.") from None
    if digests.of_bytes(files[_PROTOCOL]) != results.protocol_digest:
        raise altered(folder, "The results come from another protocol.")
    protocol = read_protocol(files[_PROTOCOL], str(folder / _PROTOCOL))
    if faults := contradictions(protocol, results):
        raise altered(folder, f"The verdict does not follow from the figures: {faults[0]}")
    return Stored(protocol, results, files, listed)


def unchanged(paths: Mapping[str, Path], listed: Mapping[str, FileFacts]) -> set[str]:
    """The names of the files that are as listed. None is held in memory."""

    def is_as_listed(name: str) -> bool:
        return paths[name].stat().st_size == listed[name].size and digests.of_file(paths[name]) == listed[name].digest

    return set(compress(paths, in_threads(is_as_listed, paths)))


def altered(path: Path, how: str) -> Refusal:
    return Refusal(f"{path}: this package was altered. {how} Get a fresh copy of it.")


def not_a_package(path: Path) -> Refusal:
    return Refusal(f"{path}: this is not a package. Give the folder that `passline run` wrote.")
