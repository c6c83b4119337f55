"""Finding a toolkit by the name and version that a protocol pins."""

from importlib import import_module

from passline.base.errors import Refusal, choices
from passline.toolkits.toolkit import Toolkit

_MODULES = {"pycocotools": "coco"}
"""Each module has `release(name, version) -> Toolkit | None` and `known_versions(name) -> str`."""


def find_toolkit(named: str) -> Toolkit:
    name, _, version = " ".join(named.lower().replace("==", " ").split()).partition(" ")
    if name not in _MODULES:
        raise Refusal(f"'{name}' is not a toolkit that passline reproduces. {choices(name, _MODULES)}")
    module = import_module(f"passline.toolkits.{_MODULES[name]}")
    toolkit: Toolkit | None = module.release(name, version)
    if toolkit is None:
        problem = (
            f"{name} {version} is not a release that passline reproduces" if version else f"{name} needs a version"
        )
        raise Refusal(f"{problem}. Known: {module.known_versions(name)}.")
    return toolkit


def toolkit_problem(named: str) -> str | None:
    try:
        find_toolkit(named)
    except Refusal as refusal:
        return str(refusal)
    return None
