"""The build record: which model made the detections, how it was configured, and which frames it saw."""

from typing import Annotated

from pydantic import Discriminator, Tag

from passline.protocol.conditions import Section
from passline.protocol.schema import Configuration
from passline.protocol.values import Count, Digest, Text


class Model(Section):
    name: Text
    version: Text
    digest: Digest


class BuildRecord(Section):
    model: Model
    configuration: Configuration
    frames_processed: Annotated[
        Annotated[tuple[str, ...], Tag("<list>")] | Annotated[Count, Tag("<count>")],
        Discriminator(lambda value: "<list>" if isinstance(value, list | tuple) else "<count>"),
    ]
    """How many, or their ids or file names."""
    training_frames: tuple[str, ...] | None = None
    """Ids, file names or image digests of the frames that the model was trained on."""
