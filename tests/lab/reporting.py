"""An author's table over both benchmarks."""

import re
from collections import Counter

from tests.lab.oracle import View
from tests.lab.state import LabState, action
from tests.lab.uploads import RATINGS


class Reporting(LabState):
    @action
    def report_on_both_benchmarks(self, benchmark):
        private = self.sometimes()
        counts = Counter(
            f"{each.slug}/{label.board}"
            for each in self.benchmarks
            for label in each.labels()
            if label.board in (RATINGS, "votes") and each.shows(label, View(private))
        )
        if not counts:
            return False
        first = next(iter(counts)).partition("/")[0]
        text = self.twins.do("methods", [first], board=list(counts), private=private)
        said = set(map(int, re.findall(r"[Ww]e have (\d+) (?:rating|vote|human score)", text)))
        self.must(said == set(counts.values()), "the methods count as the table does", counts, text)
        return True
