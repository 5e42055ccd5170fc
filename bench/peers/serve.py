"""Times the peers for the benchmark: a JSON request a line in, a list of timings a line out.

A job is a function of the request that yields a Way for each way in which a peer can do it.
"""

import importlib
import json
import sys
import time
from types import SimpleNamespace

import duckdb
import polars
import pyarrow


def timed(way):
    way.reset()
    start = time.perf_counter()
    result = way.run()
    seconds = time.perf_counter() - start
    del result
    return seconds


def race(ways, rounds):
    """Tries every way once, and then times the fastest of each peer."""
    tried, errors = {}, {}
    for way in ways:
        try:
            tried.setdefault(way.peer, []).append((timed(way), way))
        except Exception as error:  # A peer may lack a type or a format.
            errors[way.peer] = f"cannot: {error}"
    lead = min((seconds for runs in tried.values() for seconds, _ in runs), default=0)
    for peer, runs in tried.items():
        if not runs:
            yield {"peer": peer, "seconds": 1e9, "error": errors[peer]}
            continue
        least = min(seconds for seconds, _ in runs)
        best = None
        for seconds, way in runs:
            # A first run may be slow, so all that came near get their rounds.
            near = seconds < 1.3 * least and seconds < 2 * lead or seconds < 0.05
            times = [seconds]
            while near and (len(times) < rounds or sum(times) < 0.1):
                times.append(timed(way))
            if best is None or min(times) < best[0]:
                best = min(times), way
        yield {"peer": peer, "seconds": best[0], "result": best[1].result()}


def main():
    def say(value):
        print(json.dumps(value), flush=True)

    say(f"DuckDB {duckdb.__version__}, Polars {polars.__version__} and pyarrow {pyarrow.__version__}")
    for line in sys.stdin:
        request = SimpleNamespace(**json.loads(line))
        module, function = request.job.split(".")
        ways = getattr(importlib.import_module(module), function)(request)
        say(list(race(ways or [], request.rounds)))


main()
