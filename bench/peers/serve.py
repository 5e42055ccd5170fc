"""Times the peers for the benchmark: reads one JSON request a line, and writes a list of timings for each.

A job is a function of the request that yields a Variant for each way in which a peer can do it.
"""

import importlib
import json
import sys
import time
from types import SimpleNamespace

import duckdb
import polars
import pyarrow

FAILED_SECONDS = 1e9  # The time of a peer that failed, so that it sorts last. peers.go uses the same value.
QUICK_SECONDS = 0.05  # A variant this quick always gets all its rounds, since they cost little.
MIN_TOTAL_SECONDS = 0.1  # A quick variant keeps running until it has taken this long in all.


def timed(variant):
    variant.reset()
    start = time.perf_counter()
    result = variant.run()
    seconds = time.perf_counter() - start
    del result
    return seconds


def time_peers(variants, rounds):
    """Tries every variant once, and then times the fastest of each peer."""
    tried, errors = {}, {}
    for variant in variants:
        try:
            tried.setdefault(variant.peer, []).append((timed(variant), variant))
        except Exception as error:  # A peer may lack a type or a format.
            errors[variant.peer] = f"cannot: {error}"
    fastest_overall = min((seconds for runs in tried.values() for seconds, _ in runs), default=0)
    for peer, runs in tried.items():
        if not runs:
            yield {"peer": peer, "seconds": FAILED_SECONDS, "error": errors[peer]}
            continue
        fastest = min(seconds for seconds, _ in runs)
        best = None
        for seconds, variant in runs:
            # A first run may be slow, so every variant that came close to the fastest gets all its rounds.
            is_close = seconds < 1.3 * fastest and seconds < 2 * fastest_overall
            is_contender = is_close or seconds < QUICK_SECONDS
            times = [seconds]
            while is_contender and (len(times) < rounds or sum(times) < MIN_TOTAL_SECONDS):
                times.append(timed(variant))
            if best is None or min(times) < best[0]:
                best = min(times), variant
        yield {"peer": peer, "seconds": best[0], "result": best[1].result()}


def main():
    def reply(value):
        print(json.dumps(value), flush=True)

    reply(f"DuckDB {duckdb.__version__}, Polars {polars.__version__} and pyarrow {pyarrow.__version__}")
    for line in sys.stdin:
        request = SimpleNamespace(**json.loads(line))
        module, function = request.job.split(".")
        variants = getattr(importlib.import_module(module), function)(request)
        reply(list(time_peers(variants or [], request.rounds)))


main()
