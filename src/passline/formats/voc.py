"""Pascal VOC XML: a file for each image."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base.arrays import Ints
from passline.base.errors import Refusal
from passline.formats.assembling import per_file_listing, with_fields, within
from passline.formats.files import Files
from passline.formats.registry import Request
from passline.formats.xml_nodes import Nodes, named_values, read_nodes, spread
from passline.tables.columns import Arrow, parse_numbers
from passline.tables.records import Records, first_where, numbers_in


def read(files: Files, request: Request) -> Records:
    names = files.chosen(".xml")
    nodes = read_nodes(files, names, "annotation")
    listing = per_file_listing(files, names, _images(nodes))
    objects, entries = nodes.below(nodes.roots, "object")
    locate = within(listing, entries, "object")
    boxes, owners = nodes.below(objects, "bndbox")
    if (row := first_where(np.bincount(owners, minlength=objects.size) != 1)) is not None:
        raise Refusal(f"{locate(row)}: an object needs exactly one bndbox. Correct it, or delete the object.")
    corners, absent = nodes.fields(boxes, locate), pa.nulls(objects.size, pa.string())
    box = [numbers_in(corners.get(name, absent), name, locate) for name in ("xmin", "ymin", "xmax", "ymax")]
    fields = _extra_attributes(nodes, objects, files.source) | nodes.fields(objects, locate)
    # A head or a hand is no label, but it is counted.
    if (parts := nodes.below(objects, "part")[1]).size:
        fields["parts"] = pa.array(np.bincount(parts, minlength=objects.size))
    if "trackid" in fields:
        fields["track_id"] = fields.pop("trackid")
    records = Records(
        source=files.source,
        locate=locate,
        frame=listing.of(entries),
        category=fields.pop("name", absent),
        box=np.column_stack(box),
        layout="xyxy",
        listing=listing,
    )
    return with_fields(records, fields, request)


def _images(nodes: Nodes) -> dict[str, Arrow]:
    written, owners = nodes.below(nodes.roots, "filename")
    images = {"file_name": spread(nodes.texts(written), owners, nodes.roots.size)}
    sizes, owners = nodes.below(nodes.roots, "size")
    for name, texts in nodes.fields(sizes).items():
        if name in ("width", "height"):
            # LabelImg writes 0 where it could not open the image.
            side = pa.array(parse_numbers(texts), from_pandas=True)
            images[name] = spread(pc.if_else(pc.greater(side, 0), side, None), owners, nodes.roots.size)
    return images


def _extra_attributes(nodes: Nodes, objects: Ints, source: str) -> dict[str, Arrow]:
    """As CVAT writes them: attributes/attribute/name and value."""
    if "attributes" not in nodes.names:
        return {}
    bags, owners = nodes.below(objects, "attributes")
    pairs, bag = nodes.below(bags, "attribute")
    found = nodes.fields(pairs)
    if not {"name", "value"} <= found.keys():
        return {}
    return named_values(found["name"], found["value"], owners[bag], objects.size, source)
