"""How `everything` calls each command and each of the client's calls. A test keeps it complete."""

import argparse
import inspect
from importlib import import_module
from pathlib import Path

import imagejury.commands
import imagejury_client

FIT = "predict train shapes --target ratings.overall --predictor ngrams"
SEARCH = (
    "import FILES/queries --benchmark queries; retrieve add FILES/alpha --collection photos; "
    "retrieve search queries --collection photos --model found --weights TINY"
)
POOL = "study create queries --protocol retrieval --raters 1 --name r"
#: The last of several lines is timed. FILES has the benchmark as files, and OUT is an empty folder.
#: TINY is a model with random weights, and `answer` has a simulated rater work in a study.
LINES = """
agreement shapes --board ratings.overall
backup OUT/b.zip
benchmark list
benchmark standards
benchmark add geneval --from FILES/geneval
benchmark rename shapes other
benchmark delete shapes --yes
benchmark set shapes --name Shapes
board shapes --board votes
boards list shapes
boards set shapes votes --title Votes
boards rename shapes votes other
boards delete shapes votes --yes
compare shapes beta alpha
consensus FILES/labels.csv
doctor --only database
evaluate shapes --metric psnr --wait
evaluator list
export shapes --output OUT/e
study create shapes --protocol regions --name f; answer f; faults shapes FILES/faults.csv --study f
generate shapes --model next --generator painter --wait
import FILES/shapes --benchmark copy
imports shapes
model list shapes
model rename shapes beta other
model merge shapes gamma beta --yes
model delete shapes beta --yes
model set shapes beta --private --yes
model cards shapes FILES/cards.csv
person list
person invite new
person reset member
person role outsider researcher
person disable outsider
person enable outsider
person requests
person approve asking
person decline asking
plan shapes alpha beta --board votes
FIT
FIT; predict eval shapes --target ratings.overall --predictor ngrams
FIT; predict board shapes --target ratings.overall
FIT; predict estimate shapes owls
prompt rename shapes p9 other
prompt delete shapes p9 --yes
publish shapes --output OUT/site
rank FILES/shapes/votes.csv
report shapes --output OUT/paper
backup OUT/b.zip; restore OUT/b.zip --check
retrieve add FILES/alpha --collection photos
SEARCH
SEARCH; POOL; answer r; retrieve measure queries --study r
sample FILES/shapes/prompts.csv --size 30 --by category
scale shapes ratings.overall --range 1 5
scores shapes --metric color-shift
snapshot shapes --board votes
split shapes --wait
study create shapes --protocol rating
study set arena --raters 2
study status arena
study pause arena
study pause arena; study resume arena
study close arena
study rename arena other
study delete arena --yes
study controls arena FILES/controls.csv
study invite arena ann
study form arena
study texts arena
study translations arena FILES/translations.csv
study judgments arena
study payments arena
study set arena --reward 1 --hourly-pay 9; study bonuses arena
study exclude arena RATER
study exclude arena RATER; study reinstate arena RATER
study erase arena RATER
team list
team add crew bo
team leads crew member
team add crew bo; team give crew arena
team add crew bo; team replace crew bo
team add crew bo; team remove crew bo
team add crew bo; team erase crew bo
team payments crew
undo shapes --import 1 --yes
snapshot shapes --board votes --output OUT/s.zip; verify OUT/s.zip
version list shapes
version publish shapes
version retire shapes p9
version retire shapes p9; version restore shapes p9
version balance shapes --size 30
webhook add own RECEIVER
webhook add own RECEIVER; webhook test own
webhook list
webhook messages chat
webhook resume chat
webhook remove chat
"""
#: What they take is a model's or another server's time, or they never end. These scripts time them.
ELSEWHERE = {
    **dict.fromkeys(("serve", "worker", "demo"), "first_page"),
    **dict.fromkeys(("evaluator train", "evaluator resume", "evaluator card"), "evaluator"),
    **dict.fromkeys(("posts add", "posts resume", "posts status"), "curation"),
    **dict.fromkeys(("posts accept", "posts withdraw"), "curation"),
}
#: In order, on one site. Each is a name and an expression, whose result may be kept.
CALLS = """
Client.benchmarks client.benchmarks()
Client.benchmark bench = client.benchmark("shapes")
Client.standards client.standards()
Client.add_standard client.add_standard("geneval", copy=FILES / "geneval")
Client.create_benchmark copy = client.create_benchmark("copy", FILES / "shapes")
Benchmark.prompts prompts = bench.prompts()
Benchmark.models bench.models()
Benchmark.model bench.model("alpha")
Benchmark.boards bench.boards()
Benchmark.board bench.board("votes")
Benchmark.scores bench.scores("ratings.overall")
Benchmark.votes bench.votes("votes")
Benchmark.outputs bench.outputs("alpha", "beta")._repr_html_()
Benchmark.compare bench.compare("beta", "alpha").lost()._repr_html_()
Benchmark.snapshot bench.snapshot("ratings.overall")
Benchmark.export bench.export(OUT / "e.zip")
Benchmark.report bench.report(OUT / "r.zip")
Benchmark.add_model model = bench.add_model("next", FILES / "alpha", series="r", step=1)
Model.wait model.wait()
Model.log_scores model.log_scores("hps", {p.id: 0.5 for p in prompts})
Model.info model.info()
Model.outputs model.outputs()
Benchmark.previous bench.previous("r", 2)
Benchmark.series bench.series("r")
Model.set model.set(title="New")
Model.merge_into model.merge_into("alpha", yes=True)
Model.delete bench.model("gamma").delete(yes=True)
Benchmark.studies bench.studies()
Benchmark.study study = bench.study("arena")
Study.status study.status()
Study.judgments study.judgments()
Study.invite study.invite("ann")
Study.set study.set(max_tasks=500)
Study.add_controls study.add_controls(FILES / "controls.csv")
Study.translate study.translate(FILES / "translations.csv")
Study.exclude study.exclude(RATER)
Study.reinstate study.reinstate(RATER)
Study.delete study.delete(yes=True)
Benchmark.create_study bench.create_study("rating")
Benchmark.evaluate copy.evaluate("psnr")
Benchmark.generate copy.generate("next", generator="painter")
Benchmark.import_files copy.import_files(FILES / "shapes/votes.csv", append=True)
Benchmark.imports copy.imports()
Benchmark.undo copy.undo(yes=True)
Benchmark.set copy.set(name="A copy")
Benchmark.delete copy.delete(yes=True)
"""


def every_command():
    for path in sorted(Path(imagejury.commands.__file__).parent.glob("[!_]*.py")):
        import_module(f"imagejury.commands.{path.stem}").add_arguments(
            p := argparse.ArgumentParser()
        )
        kinds = (a.choices for a in p._actions if isinstance(a, argparse._SubParsersAction))
        yield from (f"{path.stem} {name}".strip() for name in next(kinds, [""]))


def every_call():
    for kind in ("Client", "Benchmark", "Model", "Study"):
        members = inspect.getmembers(getattr(imagejury_client, kind), inspect.isfunction)
        yield from (f"{kind}.{name}" for name, _ in members if not name.startswith("_"))


def commands():
    """By name, the lines of each."""
    names, found = set(every_command()), {}
    whole = LINES.replace("FIT", FIT).replace("SEARCH", SEARCH).replace("POOL", POOL)
    for lines in (each.split("; ") for each in whole.strip().splitlines()):
        words = lines[-1].split()
        found[two if (two := " ".join(words[:2])) in names else words[0]] = lines
    return found


def calls():
    return dict(each.split(" ", 1) for each in CALLS.strip().splitlines())
