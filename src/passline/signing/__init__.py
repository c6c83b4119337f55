"""Keys, signing and verifying."""

import logging
import warnings

# pyHanko logs a traceback for each fault that it finds. Without a handler, Python would print them all.
for _library in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

# pyHanko imports a kind of key that passline refuses. A signer can do nothing about the warning that follows.
warnings.filterwarnings("ignore", message="DSA is deprecated", module="pyhanko")
