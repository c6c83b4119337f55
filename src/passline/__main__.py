"""The `passline` process. These settings suit a process of its own, so the Python API makes none of them."""

import gc
import os
import sys


def run() -> None:
    # Nothing here multiplies large matrices, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what it frees, where numpy cannot use it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports make many objects and no garbage.
    gc.set_threshold(200_000, 20, 20)
    # A thread that feeds on helper processes must not wait long for one that imports.
    sys.setswitchinterval(0.0002)
    # Once glibc has seen a block this large freed, it keeps smaller ones, and their pages need not be fetched again.
    bytes(8 << 20)
    if sys.argv[1:] and not {"--help", "--version"}.intersection(sys.argv):
        _start_arrow_without_pandas()
    from passline.cli.main import main

    try:
        main()
    finally:
        # Spares the collections that Python makes as it shuts down.
        gc.freeze()


def _start_arrow_without_pandas() -> None:
    """Arrow looks for pandas once, as it makes its first array. No command needs it, and it takes 0.2 s to import."""
    import pyarrow

    sys.meta_path.insert(0, hiding := _HidingPandas())
    pyarrow.array([])
    sys.meta_path.remove(hiding)


class _HidingPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


if __name__ == "__main__":
    run()
