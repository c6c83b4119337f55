"""python warm_call.py FUNCTION FIRST SECOND

Calls a function of the API twice, and prints how long the second call took. Each call is JSON: [arguments, options].
"""

import json
import sys
import time

from passline import api

if __name__ == "__main__":
    for arguments, options in map(json.loads, sys.argv[2:]):
        started = time.perf_counter()
        getattr(api, sys.argv[1])(*arguments, **options)
    print(json.dumps({"seconds": time.perf_counter() - started}))
