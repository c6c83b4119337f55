"""Keys, signing and verifying."""

import logging

# pyHanko logs a traceback for each fault that it finds. Without a handler, Python would print them all.
for _library in ("pyhanko", "pyhanko_certvalidator"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
