"""Responses of Roboflow's inference server. x and y are the centre of the box, in pixels."""

from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa

from passline.base.errors import Refusal
from passline.formats.assembling import per_file_listing, with_fields, within
from passline.formats.documents import decode, each, floats, numbered, plain_columns, unnested
from passline.formats.files import Files
from passline.formats.registry import Request
from passline.tables.columns import attributes_from
from passline.tables.records import Listing, Records


class _Prediction(msgspec.Struct, gc=False):
    x: float
    y: float
    width: float
    height: float
    confidence: float
    name: str = msgspec.field(name="class")
    track_id: int | None = msgspec.field(default=None, name="tracker_id")


class _Size(msgspec.Struct, gc=False):
    width: float | None = None
    height: float | None = None


class _Response(msgspec.Struct, gc=False):
    predictions: list[_Prediction]
    image: _Size = msgspec.field(default_factory=_Size)


_WHAT = "Roboflow responses"
_RESPONSES = msgspec.json.Decoder(_Response | list[_Response], strict=False)
_KEYED = msgspec.json.Decoder(dict[str, _Response], strict=False)
_OUTLINE = msgspec.json.Decoder(dict[str, msgspec.Raw])


def read(files: Files, request: Request) -> Records:
    responses, listing = _responses(files)
    sizes = attributes_from(plain_columns(each(responses, "image"), "width", "height"))
    listing = replace(listing, attributes=sizes)
    predictions, entries = unnested(each(responses, "predictions"))
    records = Records(
        source=files.source,
        locate=within(listing, entries, "prediction"),
        frame=listing.of(entries),
        category=pa.array(each(predictions, "name"), pa.string()),
        box=floats(predictions, "x", "y", "width", "height"),
        layout="cxcywh",
        score=floats(predictions, "confidence").ravel(),
        listing=listing,
    )
    return with_fields(records, plain_columns(predictions, "track_id"), request)


def _responses(files: Files) -> tuple[list[_Response], Listing]:
    """A response does not name its image. The name of its file does, or its key in one object."""
    names = files.chosen(".json")
    locate = numbered(files.source, "response")
    if (
        len(names) == 1
        and files.json_head[:1] == b"{"
        and "predictions" not in decode(files, names[0], _OUTLINE, _WHAT)
    ):
        keyed = decode(files, names[0], _KEYED, _WHAT)
        return list(keyed.values()), Listing(pa.array(keyed, pa.string()), locate=locate)
    found = [decode(files, name, _RESPONSES, _WHAT) for name in names]
    if len(names) == 1 and isinstance(found[0], list) and len(found[0]) != 1:
        return found[0], Listing(pa.array(np.arange(len(found[0]))), is_named=False, locate=locate)
    for at, own in enumerate(found):
        if isinstance(own, list):
            if len(own) != 1:
                raise Refusal(
                    f"{files.where(names[at])}: this batch does not say which image each response belongs to. Save "
                    "each response under the name of its image."
                )
            found[at] = own[0]
    return found, per_file_listing(files, names, {}, is_complete=True)
