"""The options that declare what a file's format leaves open. They are added to every command that reads such a file."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

import typer

_PANEL = "Declaring what the files leave open"


def _option(kind: Any, text: str) -> Any:
    return Annotated[kind | None, typer.Option(help=text, rich_help_panel=_PANEL)]


_OPTIONS: dict[str, dict[str, tuple[str, Any]]] = {
    "labels_as": {"labels_format": ("format", _option(str, "The format."))},
    "detections_as": {
        "detections_format": ("format", _option(str, "The format.")),
        "box_layout": ("box_layout", _option(Literal["xywh", "xyxy", "cxcywh"], "The detections' four box numbers.")),
        "box_units": ("box_units", _option(Literal["pixels", "relative"], "Pixels, or shares of the image.")),
        "first_class_id": ("first_class_id", _option(int, "Detections number the set's classes in order, from this.")),
        "first_frame_id": ("first_frame_id", _option(int, "The id that detections give to the set's first frame.")),
    },
}
"""For each argument of a command: option to its field of `Reading`, and its type."""


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's `labels_as` and `detections_as` arguments into their options."""
    signature = inspect.signature(command)
    sides = {side: options for side, options in _OPTIONS.items() if side in signature.parameters}

    @wraps(command)
    def run(**arguments: Any) -> None:
        from passline.api import Reading

        readings = {
            side: Reading(**{field: arguments.pop(name) for name, (field, _) in options.items()})
            for side, options in sides.items()
        }
        command(**arguments, **readings)

    parameters = [own for name, own in signature.parameters.items() if name not in sides]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for options in sides.values()
        for name, (_, kind) in options.items()
    ]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {own.name: own.annotation for own in parameters}
    return run if sides else command
