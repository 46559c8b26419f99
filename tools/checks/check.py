"""./run check [BASE]: formats, lints, builds and tests what the current change affects."""

import argparse
import os
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import build_graph
import run_tests
import selection
import tidy
from checkout import ROOT, changed_files, succeeds

UNMARKED = "not (real_weights or browser or postgres or s3 or cluster)"


def listing(names: Iterable[object]) -> str:
    return ", ".join(map(str, names)) or "none"


def test(changed: list[Path]) -> tuple[run_tests.Results, list[str]]:
    """Returns the results, and the lines that say what ran."""
    programs = selection.affected(changed, build_graph.inputs_of_programs())
    declared = build_graph.cpp_tests()
    cpp = [test for test in declared if test.program in programs]
    edited, quick = selection.python_tests(ROOT, changed, selection.read_quick_tests())
    results = run_tests.ctest(cpp)
    results |= run_tests.pytest("quick Python tests", list(map(str, quick)), "-m", UNMARKED)
    results |= run_tests.python_tests(list(map(str, edited)))
    other_files = len(list(ROOT.glob("tests/**/test_*.py"))) - len(edited) - len(quick)
    return results, [
        f"C++ tests: {listing(test.name for test in cpp)}",
        f"Python files, unmarked tests only: {listing(quick)}",
        f"Python files, whole: {listing(edited)}",
        f"Left to ./run test: {len(declared) - len(cpp)} C++ tests, {other_files} Python files,"
        " the marked tests, and the second pass on PostgreSQL.",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run check")
    parser.add_argument("base", nargs="?", metavar="BASE", help="the revision to compare with")
    base, changed = changed_files(ROOT, parser.parse_args().base)
    if not changed:
        print(f"Nothing differs from {base}.")
        return 0
    started = time.monotonic()
    os.chdir(ROOT)
    results, ran = {}, ["No test ran, since the build failed."]
    if present := [file for file in changed if file.exists()]:
        results["format"] = succeeds(ROOT / "run", "format", *present)
        results["lint"] = succeeds(ROOT / "run", "lint", "--no-tidy", *present)
    with ThreadPoolExecutor(1) as background:
        linting = background.submit(tidy.lint, changed)
        # Ninja makes only what is out of date, and afterwards knows each program's inputs.
        results["build"] = succeeds(ROOT / "run", "build", "all")
        if results["build"]:
            tested, ran = test(changed)
            results |= tested
        outcomes = linting.result()
    results["clang-tidy"] = "failed" not in outcomes.values()

    print(f"\nFiles that differ from {base}: {len(changed)}")
    print(f"clang-tidy: {listing(f'{name} ({outcome})' for name, outcome in outcomes.items())}")
    print(*ran, f"It took {time.monotonic() - started:.0f} s.", sep="\n", flush=True)
    return run_tests.exit_status(results)


if __name__ == "__main__":
    sys.exit(main())
