"""Who may reach what: every route, socket and image address, for every role."""

import io
import zipfile
from http.cookies import SimpleCookie

import pytest
from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, reverse
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from annotation.studies import lifecycle
from benchmarks import tokens
from benchmarks.models import ApiToken
from imagejury.urls import socket_patterns
from tests.annotation.crowd import Person, alphabetical, output_of
from tests.factories import add_model, make_benchmark, png
from tests.imagejury.world import one_of_each

# A submitter owns the submission and the token. An outsider is staff of no benchmark.
ROLES = ("stranger", "researcher", "submitter", "outsider", "member", "admin")
ANYONE, SIGNED_IN, MEMBERS = set(ROLES), set(ROLES[1:]), {"member", "admin"}
STAFF, ADMIN, NOBODY = {"outsider", *MEMBERS}, {"admin"}, set()
# Who may, while the benchmark is public and while it is private.
OPEN, PUBLIC, MANAGED = (ANYONE, ANYONE), (ANYONE, MEMBERS), (MEMBERS, MEMBERS)
OWNED = (MEMBERS | {"submitter"}, MEMBERS)

BOARD_PAGES = ("board", "compare", "pairs", "breakdown", "hardest", "history", "embed")
STUDY_PAGES = ("study", "settings", "act", "raters", "controls", "reports", "wording", "languages")
# By route: who may read it, and its arguments as names in `world`.
ROUTES = {
    **dict.fromkeys(("leaderboard:home", "sign-in", "sign-out", "api:schema"), (OPEN, "")),
    **dict.fromkeys(("manage", "password", "benchmarks:tokens"), ((SIGNED_IN, SIGNED_IN), "")),
    **dict.fromkeys(("people", "audit", "demo"), ((ADMIN, ADMIN), "")),
    "health": (OPEN, ""),
    "webhooks:overview": ((ADMIN, ADMIN), ""),
    "webhooks:webhook": ((ADMIN, ADMIN), "webhook"),
    "prometheus": ((NOBODY, NOBODY), ""),  # It takes a token of its own.
    "toggle-person": ((ADMIN, ADMIN), "person"),
    "person": ((ADMIN, ADMIN), "person"),
    "decide-request": ((ADMIN, ADMIN), "zero"),
    "ask-for-account": (OPEN, ""),
    "set-password": ((NOBODY, NOBODY), "person guess"),
    "setup": ((NOBODY, NOBODY), "guess"),
    # The address is the permission. A guessed one is tried below.
    "image": (OPEN, "image size"),
    "annotation:image": (OPEN, "assignment zero size"),
    "annotation:rate": (OPEN, "study invite"),
    "annotation:script": ((NOBODY, NOBODY), "guess"),  # Only an installed protocol has a script.
    # These take an invite or a rater's token, which being signed in does not replace.
    **{f"api:{name}": ((NOBODY, NOBODY), "assignment") for name in ("answer", "skip", "undo")},
    **dict.fromkeys(("api:next", "api:guidelines"), ((NOBODY, NOBODY), "study")),
    "annotation:picture": (OPEN, "picture"),
    "annotation:builder": (MANAGED, "slug"),
    "api:join": ((ANYONE, NOBODY), "study"),
    **dict.fromkeys(
        ("annotation:arena", "annotation:own-votes", "evaluation:ask"), ((ANYONE, NOBODY), "study")
    ),
    "evaluation:own-prompt": (({"researcher"}, {"researcher"}), "study own"),
    "evaluation:own-image": (({"researcher"}, {"researcher"}), "study own input"),
    **dict.fromkeys(
        ("annotation:arena-overview", "evaluation:visitors-prompts"), (MANAGED, "study")
    ),
    **dict.fromkeys(
        ("annotation:new-arena", "manage-studies", "manage-metrics"), (MANAGED, "slug")
    ),
    # These are there only where a provider, or mail, is set up.
    **dict.fromkeys(("github_login", "github_callback", "forgot-password"), ((NOBODY, NOBODY), "")),
    **{f"openid_connect_{step}": ((NOBODY, NOBODY), "guess") for step in ("login", "callback")},
    **{f"annotation:{name}": (MANAGED, "study") for name in STUDY_PAGES},
    "annotation:sheet": (MANAGED, "study sheet"),
    **dict.fromkeys(("annotation:rounds", "annotation:answers"), (MANAGED, "study")),
    "annotation:round": (MANAGED, "study round"),
    **dict.fromkeys(("annotation:review", "annotation:correct"), (MANAGED, "study judgment")),
    "annotation:teams": ((STAFF, STAFF), ""),
    **dict.fromkeys(("annotation:team", "annotation:team-sheet"), (MANAGED, "team")),
    # These take a person's link, or a rater's account.
    "annotation:home": ((NOBODY, NOBODY), "guess"),
    "annotation:redo": ((NOBODY, NOBODY), "judgment"),
    "annotation:own-round": ((NOBODY, NOBODY), "study round"),
    "annotation:as": (MANAGED, "study role"),
    "annotation:new": (MANAGED, "slug"),
    "manage-benchmark": (MANAGED, "slug"),
    "evaluation:new": (MANAGED, "slug metric"),
    **dict.fromkeys(("evaluation:run", "api:run"), (MANAGED, "slug run")),
    **dict.fromkeys(("evaluation:split", "api:runs", "api:estimate"), (MANAGED, "slug")),
    "evaluation:output": (MANAGED, "slug output"),  # Public too, but not during this open study.
    "evaluation:ready": (MANAGED, "slug"),
    "evaluation:act": (MANAGED, "slug run"),
    "workflows:import": ((STAFF, STAFF), ""),
    "workflows:standards": ((STAFF, STAFF), ""),
    "workflows:standard": ((STAFF, STAFF), "standard"),
    "workflows:import-job": (MANAGED, "import"),
    "workflows:export": (MANAGED, "slug"),
    "workflows:export-file": (MANAGED, "slug export"),
    **{
        f"workflows:{name}": (MANAGED, "slug") for name in ("draft", "history", "contents", "merge")
    },
    **{f"workflows:{name}": (MANAGED, "slug kind") for name in ("rename", "delete")},
    "workflows:undo": (MANAGED, "slug record"),
    "workflows:versions": (PUBLIC, "slug"),
    "curation:new": ((ADMIN, ADMIN), ""),
    **{
        f"curation:{name}": (MANAGED, "slug") for name in ("posts", "samples", "review", "analysis")
    },
    **dict.fromkeys(("evaluation:generate", "api:generations"), (MANAGED, "slug")),
    "api:generation": (MANAGED, "slug generation"),
    "workflows:settings": (MANAGED, "slug"),
    "benchmarks:scales": (MANAGED, "slug"),
    "workflows:publish": (MANAGED, "slug"),
    **{f"benchmarks:prompts{form}": (PUBLIC, "slug") for form in ("", "-csv", "-zip")},
    "workflows:submissions": (PUBLIC, "slug"),
    "workflows:submission": (OWNED, "slug submission"),
    "workflows:missing": (OWNED, "slug submission"),
    "benchmarks:revoke-token": (({"submitter"}, {"submitter"}), "token"),
    **{f"api:{name}": (PUBLIC, "slug") for name in ("boards", "prompts", "prompts-zip")},
    "api:board": (PUBLIC, "slug study"),
    "api:submissions": ((SIGNED_IN, MEMBERS), "slug"),
    "api:submission": (OWNED, "slug submission"),
    "api:benchmarks": (OPEN, ""),
    "api:standards": (OPEN, ""),
    "api:missing-parts": ((SIGNED_IN, SIGNED_IN), ""),
    "api:part": ((NOBODY, NOBODY), "guess"),
    **{f"api:{name}": (PUBLIC, "slug") for name in ("benchmark", "models", "snapshots")},
    "api:model": (PUBLIC, "slug model"),
    "api:snapshot-bundle": (PUBLIC, "slug snapshot"),
    **{
        f"api:{name}": (MANAGED, "slug")
        for name in ("imports", "undo-import", "merge", "outputs", "scores", "votes")
    },
    **{f"api:{name}": (MANAGED, "slug") for name in ("studies", "exports", "reports")},
    "api:import-job": (MANAGED, "slug import"),
    **{f"api:{name}": (MANAGED, "slug export") for name in ("export", "export-file")},
    **{
        f"api:{name}": (MANAGED, "slug study")
        for name in ("study", "invites", "raters", "controls", "judgments", "translations")
    },
    "api:sheet": (MANAGED, "slug study sheet"),
    **{f"agreement:{name}": (PUBLIC, "slug") for name in ("board", "hidden")},
    **{f"api:{name}": (PUBLIC, "slug") for name in ("agreement", "attempts", "difficulty")},
    "evaluation:difficulty": (PUBLIC, "slug"),
    "evaluation:training": (MANAGED, "slug"),
    "evaluation:evaluator": (MANAGED, "slug evaluator"),
    "leaderboard:benchmark": (PUBLIC, "slug"),
    **{f"leaderboard:{name}": (PUBLIC, "slug") for name in ("gallery", "grid", "about")},
    **dict.fromkeys(("leaderboard:series", "api:series"), (PUBLIC, "slug")),
    **dict.fromkeys(("leaderboard:comparison", "api:compare"), ((SIGNED_IN, MEMBERS), "slug")),
    "workflows:checkpoint": (MANAGED, "slug"),
    "leaderboard:overall-file": (PUBLIC, "slug csv"),
    **dict.fromkeys(("leaderboard:labels", "workflows:report"), (MANAGED, "slug")),
    "benchmarks:cards": (MANAGED, "slug"),
    "logo": ((NOBODY, NOBODY), ""),  # There is none unless a setting names it.
    "leaderboard:model": (PUBLIC, "slug model"),
    **{f"leaderboard:{name}": (PUBLIC, "slug study") for name in BOARD_PAGES},
    **{
        f"leaderboard:download-{form}": (PUBLIC, "slug study")
        for form in ("csv", "json", "tex", "svg", "pdf", "png")
    },
    "leaderboard:freeze": (MANAGED, "slug study"),
    "leaderboard:snapshot": (PUBLIC, "snapshot"),
    "leaderboard:snapshot-file": (PUBLIC, "snapshot zip"),
}
METHODS = ("GET", "POST", "DELETE")
API_METHODS = (*METHODS, "PATCH", "PUT")
# These cannot be read. The table above says who may post to them.
POST_ONLY = {"sign-out", "demo", "toggle-person", "api:join", "api:estimate", "annotation:act"}
POST_ONLY |= {"evaluation:act", "benchmarks:revoke-token", "leaderboard:freeze"}
POST_ONLY |= {"decide-request", "workflows:publish", "api:missing-parts", "api:undo-import"}
POST_ONLY |= {"api:merge", "api:reports", "api:invites", "api:raters", "api:controls"}
POST_ONLY |= {
    "annotation:new-arena",
    "api:generations",
    "api:translations",
    "annotation:builder",
    "annotation:review",
}
# Who may write to a route that more than staff can read. Nobody else may, by any method.
WRITERS = {
    ("sign-in", "POST"): OPEN,
    ("ask-for-account", "POST"): OPEN,
    ("evaluation:ask", "POST"): (SIGNED_IN, NOBODY),
    ("evaluation:own-prompt", "POST"): ({"researcher"}, {"researcher"}),
    ("password", "POST"): (SIGNED_IN, SIGNED_IN),
    ("benchmarks:tokens", "POST"): (SIGNED_IN, SIGNED_IN),
    **{
        (name, "POST"): (SIGNED_IN, MEMBERS)
        for name in (
            "workflows:submissions",
            "api:submissions",
            "agreement:hidden",
            "api:attempts",
        )
    },
    **{
        (f"api:{name}", how): MANAGED
        for name in ("benchmark", "model")
        for how in ("PATCH", "DELETE")
    },
    ("api:snapshots", "POST"): MANAGED,
    ("api:part", "PUT"): (SIGNED_IN, SIGNED_IN),
    ("api:submission", "POST"): OWNED,
    ("api:submission", "DELETE"): ({"submitter"}, NOBODY),
}
SOCKETS = {"ws/benchmarks/<slug:slug>": {"boards": PUBLIC, "jobs": MANAGED}}
PRIVATE_MODEL = "unreleased-quokka"


def names(patterns, prefix=""):
    for each in patterns:
        if hasattr(each, "url_patterns"):
            inner = f"{prefix}{each.namespace}:" if each.namespace else prefix
            yield from names(each.url_patterns, inner)
        else:
            yield f"{prefix}{each.name}"


@pytest.fixture
def people(db):
    found = {
        role: User.objects.create_user(role, is_staff=role in STAFF, is_superuser=role == "admin")
        for role in SIGNED_IN
    }
    return found | {"stranger": AnonymousUser()}


@pytest.fixture
def benchmark(people):
    benchmark = make_benchmark(editing=True)
    benchmark.members.add(people["member"])
    return benchmark


@pytest.fixture
def world(benchmark, people, cli):
    private = add_model(benchmark, PRIVATE_MODEL)
    private.public = False
    private.save()
    study = lifecycle.create(
        benchmark,
        protocol="pairwise",
        arena=True,
        visitors_prompts=True,
        pictures={"a.png": png("red")},
    )
    Person(study).work(alphabetical)
    cli("evaluate", "shapes", "--metric", "color-shift", "--wait")
    return one_of_each(benchmark, study, people, cli)


def signed_in(user):
    """The cookies of a browser in which the user is signed in."""
    client = Client()
    if user.is_authenticated:
        client.force_login(user)
    return {name: each.value for name, each in client.cookies.items()}


def replies(client, cookies, path):
    """To each method, with whatever it changed taken back."""
    for method in API_METHODS if path.startswith("/api/") else METHODS:
        with transaction.atomic():
            client.cookies = SimpleCookie(cookies)
            response = client.generic(method, path, "{}" * (method[0] == "P"), "application/json")
            content = response.getvalue()
            transaction.set_rollback(True)
        if content.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            content = b"".join(map(archive.read, archive.namelist()))
        yield method, response, content


def refused(response):
    to_sign_in = response.get("Location", "").startswith(reverse("sign-in"))
    return to_sign_in or response.status_code in (401, 403, 404, 405)


def is_right(name, method, admitted, private):
    listed = ROUTES[name][0][private]
    if method == ("POST" if name in POST_ONLY else "GET"):
        return admitted == listed
    if (name, method) in WRITERS:
        return admitted == WRITERS[name, method][private]
    if name not in POST_ONLY and ROUTES[name][0][False] <= STAFF:
        return admitted <= listed  # An empty form may be refused even to staff.
    return admitted == NOBODY


def test_the_table_has_every_route():
    assert sorted(set(names(get_resolver().url_patterns))) == sorted(ROUTES)
    assert [str(each.pattern) for each in socket_patterns] == list(SOCKETS)


@pytest.mark.once
@pytest.mark.parametrize("private", [False, True])
def test_each_route_lets_in_exactly_its_roles_by_each_method(
    world, benchmark, people, client, private
):
    benchmark.public = not private
    benchmark.save()
    wrong, browsers = {}, {role: signed_in(user) for role, user in people.items()}
    for name, (_, arguments) in ROUTES.items():
        path = reverse(name, args=[world[each] for each in arguments.split()])
        admitted = {method: set() for method in API_METHODS}
        for role, cookies in browsers.items():
            for method, response, content in replies(client, cookies, path):
                admitted[method] |= set() if refused(response) else {role}
                assert response.status_code < 500, (name, role)
                if role not in MEMBERS:
                    assert PRIVATE_MODEL.encode() not in content, (name, role)
                    assert not (private and b"red squares" in content), (name, role)
        for method, roles in admitted.items():
            if not is_right(name, method, roles, private):
                wrong[name, method] = roles
    assert wrong == {}


@pytest.mark.once
def test_a_token_does_what_its_scopes_say_in_its_own_benchmark_alone(world, people, client):
    def allowed(scope, benchmark=None):
        token = ApiToken(user=people["admin"], name="t", scope=scope, benchmark=benchmark)
        client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {tokens.issue(token)}"
        return {
            (name.removeprefix("api:"), method)
            for name, (_, arguments) in ROUTES.items()
            if name.startswith("api:") and arguments.startswith("slug")
            for path in [reverse(name, args=[world[each] for each in arguments.split()])]
            for method, response, _ in replies(client, {}, path)
            if not refused(response)
        }

    read = allowed("read")
    assert {method for _, method in read} == {"GET"}
    assert not {name for name, _ in read} & {"studies", "study", "judgments", "sheet", "exports"}
    posts = {"submit": "submissions submission scores attempts", "run": "runs run estimate"}
    for scope, names in posts.items():
        assert allowed(scope) - read == {(name, "POST") for name in names.split()}
    assert allowed("submit run") == allowed("submit") | allowed("run")
    assert {("benchmark", "DELETE"), ("studies", "POST"), ("imports", "POST")} < allowed("manage")
    elsewhere = allowed("submit run manage", make_benchmark("other"))
    assert {name for name, _ in elsewhere} <= {"boards", "board", "difficulty"}  # As a visitor.


def test_guessed_addresses_lead_nowhere(world, client):
    sha256 = output_of(PRIVATE_MODEL).image.sha256
    for path in (
        f"/images/{sha256}/thumb",
        f"/images/{sha256}.{world['image'].partition('.')[2]}/thumb",
        f"/media/originals/{sha256[:2]}/{sha256}",
        f"/rate/{world['study']}/{world['guess']}/",
        "/shown/00000000-0000-4000-8000-000000000000/0/screen",
        f"/shown/{world['assignment']}/2/screen",
        f"/benchmarks/shapes/models/{PRIVATE_MODEL}/",
    ):
        assert client.get(path).status_code == 404, path


def test_each_socket_lets_in_exactly_its_roles_from_our_own_pages(
    site_without_worker, benchmark, people
):
    url = site_without_worker.url

    def connects(role, topic, origin=url):
        client = Client()
        if role != "stranger":
            client.force_login(people[role])
        cookie = {"Cookie": client.cookies.output(attrs=[], header="")}
        address = f"{url.replace('http', 'ws')}/ws/benchmarks/shapes?topics={topic}"
        try:
            with connect(address, origin=origin, additional_headers=cookie, proxy=None):
                return True
        except InvalidStatus:
            return False

    assert not connects("admin", "boards", "https://elsewhere.example")
    for private in (False, True):
        benchmark.public = not private
        benchmark.save()
        for topic, allowed in SOCKETS["ws/benchmarks/<slug:slug>"].items():
            assert {role for role in ROLES if connects(role, topic)} == allowed[private]
