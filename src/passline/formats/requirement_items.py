"""What a requirements tool exports, before it is known which of its items are requirements."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Link:
    role: str
    """The tool's name for it, such as `refines`."""
    target: str
    """The other item's `key`."""


@dataclass(frozen=True)
class Item:
    """A row of a sheet, or an object of a ReqIF file."""

    place: str
    fields: Mapping[str, str]
    """Plain text, by folded column or attribute name."""
    key: str = ""
    """How links name it. A row has none."""
    kind: str = ""
    prefix: str = ""
    """DOORS shows an id as the module's prefix and the object's number, but exports the two apart."""
    links: tuple[Link, ...] = ()
