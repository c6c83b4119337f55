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
    from passline.cli.main import main

    try:
        main()
    finally:
        # Spares the collections that Python makes as it shuts down.
        gc.freeze()


if __name__ == "__main__":
    run()
