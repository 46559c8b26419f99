"""./run test [PATH...] [-k EXPRESSION]: builds what the named tests need, and runs them."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import build_graph
from build_graph import CppTest
from checkout import BUILD, JOBS, ROOT, output_of, succeeds
from selection import is_python_test, matches, programs_used

# Whether each step passed. One that found no test to run is left out.
type Results = dict[str, bool]

ISOLATED = ROOT / "tests/cluster/isolated.sh"
NO_TESTS_COLLECTED = 5
MOST_WORKERS = 8  # each loads PyTorch, and may start real models and services of its own
# Those that use the most SQL, and the kills.
AGAIN_ON_POSTGRES = [
    "tests/access/test_conversations.py",
    "tests/e2e/test_blends.py",
    "tests/e2e/test_competitions.py",
    "tests/e2e/test_console_rankings.py",
    "tests/e2e/test_experiments.py",
    "tests/e2e/test_feedback.py",
    "tests/e2e/test_gate.py",
    "tests/e2e/test_learning.py",
    "tests/e2e/test_monitoring.py",
    "tests/e2e/test_profiler.py",
    "tests/e2e/test_ratings.py",
    "tests/e2e/test_replays.py",
    "tests/e2e/test_retirement.py",
    "tests/e2e/test_safety.py",
    "tests/e2e/test_segments.py",
    "tests/e2e/test_tags.py",
    "tests/faults/test_kills.py",
]


def fetch_real_model() -> None:
    if "CORRAL_TEST_MODEL" not in os.environ:
        folder = output_of(sys.executable, ROOT / "tests/support/real_model.py")
        os.environ["CORRAL_TEST_MODEL"] = folder.strip()


def ctest(tests: list[CppTest]) -> Results:
    if not tests:
        return {}
    fetch_real_model()
    names = "|".join(test.name for test in tests)
    options = ["--output-on-failure", "--no-tests=error", f"-j{JOBS}", "-R", f"^({names})$"]
    return {"C++ tests": succeeds("ctest", "--test-dir", BUILD, *options)}


def matching_cases(test: CppTest, expression: str) -> Results:
    """A GoogleTest case is matched as PROGRAM.SUITE.CASE, and any other test by its name."""
    if not (test.program and test.program.endswith("_test")):
        return {test.name: all(ctest([test]).values())} if matches(expression, test.name) else {}
    cases = []
    for line in output_of(BUILD / test.program, "--gtest_list_tests").splitlines():
        name = line.partition("#")[0].strip()
        if not line.startswith(" "):
            suite = name
        elif matches(expression, f"{test.name}.{suite}{name}"):
            cases.append(suite + name)
    if not cases:
        return {}
    return {test.name: succeeds(BUILD / test.program, f"--gtest_filter={':'.join(cases)}")}


def pytest(step: str, tests: list[str], *options: str, prefix: tuple[str, ...] = ()) -> Results:
    if not tests:
        return {}
    workers = 0 if len(tests) == 1 and "::" in tests[0] else min(JOBS, MOST_WORKERS)
    command = [*prefix, "pytest", f"-n{workers}", "--dist=worksteal", *options, *tests]
    code = subprocess.run(command).returncode
    return {} if code == NO_TESTS_COLLECTED else {step: code == 0}


def python_tests(tests: list[str], *options: str) -> Results:
    """Runs files and node ids, with all that the marked tests among them need."""
    if not tests:
        return {}
    if not succeeds(ROOT / "scripts/test_programs.sh"):
        return {"set-up": False}
    fetch_real_model()
    cluster = [test for test in tests if test.startswith("tests/cluster/")]
    results = pytest("Python tests", [test for test in tests if test not in cluster], *options)
    if cluster and subprocess.run([ISOLATED, "true"], capture_output=True).returncode != 0:
        print("Skipped the Kubernetes tests: they need iproute2, and the right to make namespaces.")
        return results
    install_sdk = ("env", "PYTHONPATH=tests", sys.executable, "-m", "support.kserve_schema")
    if cluster and not succeeds(*install_sdk):
        return results | {"set-up": False}
    # Their network has room for one cluster.
    return results | pytest("Kubernetes tests", cluster, "-n0", *options, prefix=(str(ISOLATED),))


def named_tests(argument: str, declared: list[CppTest]) -> tuple[list[CppTest], list[str]]:
    name, separator, node = argument.partition("::")
    path = Path(name).resolve()
    cpp: list[CppTest] = []
    python: list[str] = []
    if path.exists() and path.is_relative_to(ROOT / "tests"):
        path = path.relative_to(ROOT)
        files = sorted(one.relative_to(ROOT) for one in (ROOT / path).rglob("*.py")) or [path]
        python = [f"{file}{separator}{node}" for file in files if is_python_test(file)]
        cpp = [test for test in declared if test.folder.is_relative_to(path)]
        if not cpp and (path.suffix in (".cpp", ".h") or any((ROOT / path).glob("*.cpp"))):
            owners = [test for test in declared if test.program and test.folder in path.parents]
            nearest = max((test.folder for test in owners), default=None)
            cpp = [test for test in owners if test.folder == nearest]
    if not cpp and not python:
        raise SystemExit(f"There are no tests at '{argument}'; name a file or a folder of tests/.")
    return cpp, python


def exit_status(results: Results) -> int:
    if failed := [step for step, passed in results.items() if not passed]:
        print(f"Failed: {', '.join(failed)}.", file=sys.stderr)
    return int(bool(failed))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run test")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, folder or pytest node id")
    parser.add_argument("-k", metavar="EXPRESSION", help="only the tests whose names match")
    arguments = parser.parse_intermixed_args()
    declared = build_graph.cpp_tests()
    named = [named_tests(path, declared) for path in arguments.paths or [str(ROOT / "tests")]]
    cpp = [test for test in declared if any(test in tests for tests, _ in named)]
    python = list(dict.fromkeys(test for _, tests in named for test in tests))

    os.chdir(ROOT)
    files = [Path(test.partition("::")[0]) for test in python]
    targets = [test.program for test in cpp if test.program]
    targets += programs_used(ROOT, files, build_graph.programs())
    if not succeeds(ROOT / "run", "build", *(targets if arguments.paths else ["all"])):
        return 1
    if arguments.k:
        fetch_real_model()
        results = {k: v for test in cpp for k, v in matching_cases(test, arguments.k).items()}
        results |= python_tests(python, "-k", arguments.k)
    else:
        results = ctest(cpp) | python_tests(python)
    if not arguments.paths and not arguments.k:
        prefix = ("env", "CORRAL_TEST_POSTGRES=1")
        results |= pytest("PostgreSQL", AGAIN_ON_POSTGRES, "-m", "not real_weights", prefix=prefix)
    if not results:
        raise SystemExit("No test ran.")
    return exit_status(results)


if __name__ == "__main__":
    sys.exit(main())
