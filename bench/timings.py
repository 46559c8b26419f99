"""Times that were taken in turns, and their ratios."""

import statistics
import sys
from collections import defaultdict


class Timings:
    def __init__(self) -> None:
        self._seconds: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, name: str, seconds: float) -> None:
        self._seconds[name].append(seconds)
        print(f"  {name}: {seconds:.2f} s", file=sys.stderr)

    def median_s(self, name: str) -> float:
        return statistics.median(self._seconds[name])

    def ratio(self, top: str, bottom: str) -> str:
        """Taken within each round, so that a slow spell of the machine touches both sides."""
        ratios = [a / b for a, b in zip(self._seconds[top], self._seconds[bottom], strict=True)]
        return (
            f"{top} / {bottom}: {statistics.median(ratios):.2f}"
            f" ({min(ratios):.2f} to {max(ratios):.2f});"
            f" medians {self.median_s(top):.2f} s and {self.median_s(bottom):.2f} s"
        )
