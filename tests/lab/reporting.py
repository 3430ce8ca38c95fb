"""What an author takes out: a table over both benchmarks, a report written again, a static site."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

from tests.lab.correcting import Correcting
from tests.lab.oracle import View, board
from tests.lab.state import action
from tests.lab.twins import HUSH, differing_files
from tests.lab.uploads import RATINGS

_FORM = {"pick": "random", "count": 1, "seed": 0, "width": 6.5}


@dataclass
class Paper:
    """Its folder, and its author's choices."""

    folder: str
    slug: str
    boards: list
    models: list
    prompt: object
    key: str  # The prompt's id then, which an import may bring back.
    private: bool


class Reporting(Correcting):
    def __init__(self):
        super().__init__()
        self.papers, self.sites = {}, {}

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

    @action
    def write_a_report_again(self, benchmark):
        if not (paper := self.papers.get(benchmark) or self._choose(benchmark)):
            return False
        changes = [self.hide_or_show_model, self.delete_model]
        changes += [self.merge_models, self.rename_benchmark, self.rename_or_delete_prompt]
        if self.sometimes():
            self.pick(changes).on(self, benchmark)
        elif (row := benchmark.model_named(paper.models[0])) and row.public:
            self._rename(benchmark, row, secret=False)
        if self.twins.look("files", paper.folder) and self.sometimes(3):
            self.page(benchmark, "report/", **_FORM, board="votes", private="on")  # Another paper.
        before = self.twins.look("files", paper.folder)
        done = self.twins.do("command", "report", paper.slug, "--again", "--output", paper.folder)
        here, in_twin = self.twins.both("files", paper.folder)
        boards, wanted = self._table(benchmark, paper)
        self.must(done.ok == bool(wanted), "kept choices hold while they can", done.text, paper)
        if not done.ok:
            self.must(here == before, "a report that is refused leaves the last one whole")
            del self.papers[benchmark]
            return True
        rows = list(csv.DictReader(io.StringIO(here["results.csv"].decode("utf-8-sig"))))
        columns = [name for name in rows[0] if f"{name}_low" in rows[0]]
        found = [(row["model"], (x := row.get(RATINGS, "")) and round(float(x), 6)) for row in rows]
        same = (columns, found) == (boards, wanted)
        self.must(same, "a report has the chosen rows, with today's names and scores", rows, wanted)
        if not paper.private and HUSH not in benchmark.slug + paper.slug:
            differing = differing_files(here, in_twin)
            self.must(not differing, "a public report is the same in the twin", differing)
        return True

    def _choose(self, benchmark):
        """On the page, whose zip is sometimes the folder's first report."""
        private = self.sometimes(3)
        labels = [x for x in benchmark.labels() if benchmark.shows(x, View(private))]
        rated = dict.fromkeys(x.outputs[0].model for x in labels if x.board == RATINGS)
        if not rated:
            return None
        boards = self.pick([[RATINGS], [RATINGS, "votes"], ["votes", RATINGS]])
        models, prompt = self.some(rated, 3), self.pick(benchmark.prompts)
        names = [each.name for each in models]
        paper = Paper(self.new_name(), benchmark.slug, boards, names, prompt, prompt.key, private)
        form = {"board": "\n".join(f"{benchmark.slug}/{name}" for name in boards)}
        form |= {"model": "\n".join(names), "prompts": prompt.key, "private": "on" * private}
        if not self.page(benchmark, "report/", **_FORM, **form).location:
            return None
        if self.sometimes() and self._table(benchmark, paper)[1]:
            self._unzip_the_newest(benchmark, paper.folder)
        self.papers[benchmark] = paper
        return paper

    def _unzip_the_newest(self, benchmark, folder):
        self.twins.do("work")
        page = self.send(benchmark.owner, "GET", f"/manage/benchmarks/{benchmark.slug}/report/")
        newest = max(map(int, re.findall(r"/export/(\d+)", page.text)))
        address = f"/manage/benchmarks/{benchmark.slug}/export/{newest}"
        self.twins.do("download_and_unzip", benchmark.owner, address, folder)

    def _table(self, benchmark, paper):
        """Its boards, and its rows' names and ratings. None if a thing that it names is gone."""
        labels = [x for x in benchmark.labels() if benchmark.shows(x, View(paper.private))]
        boards = {name: board([x for x in labels if x.board == name])[1] for name in paper.boards}
        models = list(dict.fromkeys(map(benchmark.model_named, paper.models)))
        listed = all(m and any(m.name in rows for rows in boards.values()) for m in models)
        pictured = any(each is paper.prompt or each.key == paper.key for each in benchmark.prompts)
        if not (listed and all(boards.values()) and pictured):
            return [], []
        columns = [b for b, rows in boards.items() if any(m.name in rows for m in models)]
        # Where models have different prompts, that is not their mean. Each step checks the board.
        query = "?view=private" * paper.private
        path = f"/api/v1/benchmarks/{benchmark.slug}/boards/{RATINGS}{query}"
        shown = self.twins.do("read", benchmark.owner, path).json
        figure = "fair" if shown["ordered_by"] == "fair" else "score"
        scores = {row["model"]: round(row[figure], 6) for row in shown["rows"]}
        return columns, [(m.name, scores.get(m.name, "")) for m in models]

    @action
    def publish_a_static_site(self, benchmark):
        """It takes seconds, so it is rare."""
        if not self.sometimes(4):
            return False
        usual, fresh = self.sites.setdefault(benchmark, self.new_name()), self.new_name()
        for folder in (usual, fresh):
            done = self.twins.do("command", "publish", benchmark.slug, "--output", folder)
            self.must(done.ok == benchmark.public, "only what is public has a site", done.text)
        if benchmark.public:
            here, in_twin = self.twins.both("files", usual)
            differing = differing_files(here, self.twins.look("files", fresh))
            self.must(not differing, "a site written again is as a new one", differing)
            differing = differing_files(here, in_twin)
            self.must(not differing, "a static site is the same in the twin", differing)
        return True
