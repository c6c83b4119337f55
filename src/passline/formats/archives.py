"""Zip, tar and gzip files, read in memory up to a stated size."""

import gzip
import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from passline.base.errors import Refusal, shorten
from passline.formats.files import MOST_FILES, Files, in_memory, listed
from passline.tables.joining import is_image_name

MOST_UNPACKED_BYTES = 1 << 31


def open_archive(path: Path) -> Files:
    name = path.name.lower()
    with _refusing_damage(path):
        if name.endswith(".zip"):
            return _zip(path)
        if name.endswith(".gz") and not name.endswith(".tar.gz"):
            with gzip.open(path) as stream:
                content = b"".join(_blocks(stream, path))
            return in_memory(str(path), {path.stem: content}, is_one_file=True)
        return _tar(path)


def _zip(path: Path) -> Files:
    archive = zipfile.ZipFile(path)
    members: dict[str, zipfile.ZipInfo] = {}
    for member in archive.infolist():
        if not member.is_dir():
            members[_new_name(member.filename, members, path)] = member
    # Images are opened one at a time, and only for their size.
    sizes = [(member.file_size, is_image_name(name)) for name, member in members.items()]
    _check_size(max([sum(size for size, is_image in sizes if not is_image), *(size for size, _ in sizes)]), path)

    def open_member(name: str) -> io.BytesIO:
        with _refusing_damage(path):
            return io.BytesIO(archive.read(members[name]))

    return Files(str(path), listed(str(path), members), open_member)


def _tar(path: Path) -> Files:
    contents: dict[str, bytes] = {}
    total = 0
    with tarfile.open(path) as archive:
        for number, member in enumerate(archive):
            total += member.size
            _check_size(total if number < MOST_FILES else MOST_UNPACKED_BYTES + 1, path)
            if member.isdir():
                continue
            if not (member.isfile() or member.islnk()) or not (stream := archive.extractfile(member)):
                raise Refusal(f"{path}: {shorten(member.name)} is a link or a device. Pack the files themselves.")
            content = contents[_new_name(member.name, contents, path)] = stream.read()
            total += len(content) - member.size
    return in_memory(str(path), contents)


def _blocks(stream: gzip.GzipFile, path: Path) -> Iterator[bytes]:
    while block := stream.read(1 << 24):
        _check_size(stream.tell(), path)
        yield block


def _new_name(written: str, taken: dict[str, bytes] | dict[str, zipfile.ZipInfo], path: Path) -> str:
    name = posixpath.normpath("/" + written.replace("\\", "/")).lstrip("/")
    if name in taken:
        raise Refusal(f"{path}: {shorten(name)} is in this archive twice. Pack it again.")
    return name


def _check_size(size: int, path: Path) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise Refusal(
            f"{path}: this unpacks to over {MOST_UNPACKED_BYTES >> 30} GiB or {MOST_FILES:,} files, the limits for an "
            "archive. Unpack it, and name the folder."
        )


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    damage = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, EOFError)
    try:
        yield
    except (*damage, RuntimeError, KeyError, ValueError) as error:
        raise Refusal(
            f"{path}: this archive is damaged, cut short or locked ({shorten(error)}). Pack it again."
        ) from None
