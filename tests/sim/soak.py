"""Play many seeds on all cores, or tell the story of one: `python -m tests.sim.soak --help`."""

import argparse
import gc
import os
import sys
import time
import traceback
from collections import Counter
from multiprocessing import Pool

from tests.sim.seeds import play

_CHUNK = 100
_SECONDS_BETWEEN_REPORTS = 20


def _play_all(seeds):
    counts, failures, began = Counter(), [], time.process_time()
    # A world is one large cycle. Looking for garbage less often saves a tenth of the time.
    gc.set_threshold(50_000)
    for seed in seeds:
        try:
            counts += play(seed).counts
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in Automerge is no `Exception`.
            failures.append((seed, traceback.format_exception_only(error)[-1].strip()))
    return len(seeds), time.process_time() - began, counts, failures


def _report(results, total):
    played, spent, failed, counts, reported = 0, 0.0, 0, Counter(), time.monotonic()
    for size, seconds, more, failures in results:
        played, spent, failed = played + size, spent + seconds, failed + len(failures)
        counts += more
        for seed, error in failures:
            print(f"seed {seed} FAILS: {error}", flush=True)
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            print(f"{played:,} of {total:,} seeds, {failed} failed", flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:>12,}  {name}")
    print(
        f"{played:,} seeds, {failed} failed, {1000 * spent / max(played, 1):.1f} ms of CPU a seed"
    )
    if failed:
        print("`python -m tests.sim.soak --seed N` tells the story of one.")
    return failed


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.sim.soak")
    parser.add_argument("count", nargs="?", type=int, default=100_000, help="how many seeds")
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="how many processes")
    parser.add_argument("--seed", type=int, help="print the story of this seed instead")
    options = parser.parse_args(arguments)
    if options.seed is not None:
        world = play(options.seed, tell=print)
        print(f"Every promise was kept. Fingerprint of the frames: {world.fingerprint:08x}")
        return 0
    seeds = range(options.start, options.start + options.count)
    chunks = [seeds[at : at + _CHUNK] for at in range(0, len(seeds), _CHUNK)]
    if options.jobs <= 1:
        return int(bool(_report(map(_play_all, chunks), len(seeds))))
    with Pool(options.jobs) as pool:
        # In order, so that the count in a progress line is where `--start` can take over.
        return int(bool(_report(pool.imap(_play_all, chunks), len(seeds))))


if __name__ == "__main__":
    sys.exit(main())
