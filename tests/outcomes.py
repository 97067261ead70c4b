"""What became of each pytest test. skips.py appends a line for each to the file that TEST_OUTCOMES names.

As a program, this lists the skips in such files and gives the totals.
"""

import argparse
import json
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path


def write(outcome, test, reason):
    """One write to a file opened for appending, since several modules run at once."""
    if path := os.environ.get("TEST_OUTCOMES"):
        with open(path, "ab", buffering=0) as file:
            file.write(json.dumps([outcome, test, reason]).encode() + b"\n")


def print_by_reason(title, rows):
    tests = defaultdict(set)
    for _, test, reason in rows:
        tests[reason].add(test)
    for reason in sorted(tests):
        print(f"{title}: {reason}", *sorted(tests[reason]), sep="\n    ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all-builds", action="store_true", help="fail if a deselected test ran in none of them")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    rows = [json.loads(line) for path in options.files for line in path.read_text().splitlines()]
    reached = {test for outcome, test, _ in rows if outcome != "deselected"}
    never_run = [row for row in rows if options.all_builds and row[1] not in reached]
    print_by_reason("Skipped", (row for row in rows if row[0] == "skipped"))
    print_by_reason("Deselected, and run in no other build", never_run)
    if totals := Counter(outcome for outcome, _, _ in rows):
        print(f"pytest: {totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 1 if never_run else 0


if __name__ == "__main__":
    sys.exit(main())
