"""A frame that is in a set twice makes the sample look larger than it is."""

import numpy as np

from passline.base.arrays import NO_ROW, Ints
from passline.base.errors import Refusal
from passline.tables.columns import Texts
from passline.tables.model import Labels
from passline.tables.records import first_where


def refuse_repeated_images(labels: Labels) -> None:
    """By content where the images are frozen; otherwise by file name, if nothing else tells the frames apart."""
    attributes = labels.frames.attributes
    key = "image_digest" if "image_digest" in attributes else "file_name"
    names = attributes.get(key)
    if names is None or (isinstance(names, Texts) and len(names.words) == len(labels.frames)):
        return
    own = names.codes if isinstance(names, Texts) else names.groups()
    others = [column.groups() for name, column in attributes.items() if key == "file_name" and name != key]
    keys: Ints = np.array([*others, own])
    order = np.lexsort(keys)
    same = (np.diff(keys[:, order], axis=1) == 0).all(axis=0) & (own[order[1:]] != NO_ROW)
    if (at := first_where(same)) is not None:
        first, second = (labels.frames.id_at(row) for row in order[at : at + 2])
        other_remedy = "" if key == "image_digest" else " If they are different images, put the folder in the name."
        raise Refusal(
            f"{labels.source}: frames {first} and {second} are the same image ({key} {names.text_at(order[at])}). "
            f"Remove one, since a repeated frame would count twice.{other_remedy}"
        )
