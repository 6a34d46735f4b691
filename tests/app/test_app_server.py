"""Whom the app answers, what it keeps, and that what it shows can be done again."""

import os
import shlex
import signal
from urllib.parse import parse_qsl, urlsplit

import psutil
import pytest
from local_app import running
from support import EXAMPLE, ROOT, binormal, posix_only, workbook

import cutwise as cw
from cutwise._app import file_tasks, plan_tasks
from cutwise._app.controls import ChoiceError, Choices
from cutwise._app.questions import goal_of, offered
from cutwise._app.rule_tasks import use_rule
from cutwise._app.uploads import Upload
from cutwise._read.source import FileOptions
from cutwise._workflows.alternatives import alternatives
from cutwise._workflows.choose import Wish, choose
from cutwise._workflows.preview import preview

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_only_its_own_pages_are_answered(tmp_path):
    with running(tmp_path) as app:
        parts = urlsplit(app.address)
        assert app.request()[0] == app.request(Host=f"localhost:{parts.port}")[0] == 200
        listening = [
            c.laddr.ip for c in psutil.Process(app.process.pid).net_connections() if not c.raddr
        ]
        assert listening == ["127.0.0.1"]
        for path in (
            "/",
            "/static/app.js",
            "/upload",
            "/quit",
            parts.path[:-2] + "/",
            parts.path[:-1] + "x/",
        ):
            assert app.request(path)[0] == app.request(path, "POST")[0] == 403
        for header in (
            {"Origin": "http://example.test"},
            {"Origin": "null"},
            {"Origin": f"http://127.0.0.1:{parts.port + 1}"},
            {"Host": f"example.test:{parts.port}"},
        ):
            assert (
                app.request(**header)[0] == app.request("upload", "POST", b"x", **header)[0] == 403
            )
        for path in (
            "static/..%2Fpages.py",
            "static/pages.py",
            "file/..",
            "file/example.csv",
            "file/0/download/html",
        ):
            assert app.request(path)[0] == 404
        status, said = app.request("upload?name=a.csv", "POST", b"", Content_Length=str(3 * 10**9))
        assert status == 413 and b"2 GB" in said
        assert app.request("upload?name=../../-a*.csv", "POST", b"y,x")[0] == 200
        assert [path.name for path in tmp_path.rglob("*.csv")] == [
            "-a*.csv" if os.name == "posix" else "-a_.csv"
        ]


@posix_only
@pytest.mark.parametrize("how", ["quit", signal.SIGINT, signal.SIGHUP])
def test_uploads_and_workers_go_when_it_stops(tmp_path, how):
    with running(tmp_path, EXAMPLE) as app:
        assert app.request()[0] in (200, 202) and list(tmp_path.rglob("breast_cancer.csv"))
        workers = psutil.Process(app.process.pid).children()
        if how == "quit":
            app.request("/".join([*urlsplit(app.address).path.split("/")[:2], "quit"]), "POST")
        else:
            app.process.send_signal(how)
        app.process.wait(30)
    assert (
        list(tmp_path.iterdir()) == [] and workers and not any(one.is_running() for one in workers)
    )


def test_mistakes_in_starting_are_named(cli):
    assert "no file absent.csv" in cli("app absent.csv --no-browser").err
    assert "--port" in cli("app --port 70000").err


def test_the_example_is_the_manuals():
    assert (ROOT / "src/cutwise/_app/example.csv").read_bytes() == EXAMPLE.read_bytes()


def chosen(query):
    return Choices(parse_qsl(query))


def both_ways(task, cli, *more):
    names = {}
    exec(task.script, names)
    return names["found"], cli(shlex.split(task.command)[1:], *more)


@pytest.mark.parametrize(
    ("control", "typed", "floor"),
    [("ppv", "90", 0.9), ("ppv", "0,9 %", 0.009), ("npv", "0.9", 0.9), ("npv", "0.9%", 0.009)],
)
def test_a_floor_is_the_one_that_was_meant(control, typed, floor):
    options, _ = goal_of(Choices([("ask", control), (control, typed)]))
    assert list(options.values()) == [floor]


@pytest.mark.parametrize(("expected", "width"), [("0.85", 0.2), ("0.85%", 0.002), ("85", 0.002)])
def test_a_width_is_a_fraction_just_when_the_expected_value_is(expected, width):
    choices = Choices([("ask", "interval"), ("expected", expected), ("width", "0.2")])
    assert plan_tasks.plan(choices).options["width"] == width


def test_a_precision_under_1_needs_its_sign_and_an_offer_gives_it():
    choices = Choices([("ask", "ppv"), ("ppv", "0.9")])
    with pytest.raises(ChoiceError, match=r"Type 90% or 0\.9%"):
        goal_of(choices)
    goal = {"name": "MinPrecision", "limit": 0.004, "confidence": 0.95}
    words, changed = offered({"goals": [goal], "skip_small": False}, choices)
    assert "at least 0.4% of" in words and goal_of(changed)[0] == {"min_precision": 0.004}


@pytest.mark.parametrize(
    "query",
    [
        "ask=measure&score=it's+z&direction.it's+z=lower&drop=on&prevalence=2.5",
        "ask=zone&miss=20&alarms=15&confidence=90&by=g&skip=on",
        "ask=fixed&cutoff=-0.5&test=miss&miss=30&promise=none&cluster=id",
        "ask=fixed&cutoff=92%25&at=sensitivity&at_value=0,9&name.x=Level",
        "ask=fixed&cutoff=0,5&test=ppv&ppv=60&real_mix=on",
        "ask=npv&npv=0.97&prevalence=5&score=it's+z&combine=best",
        "ask=costs&cost_fn=2,5&quick=on&prevalence=10",
        "ask=added&score=g&base=g",
        "ask=alerts&alerts=30&two_sided=on",
    ],
)
def test_the_command_and_the_python_write_the_same_report(query, cli, write, rng):
    y, x = binormal(rng, 200, 200)
    columns = {
        "y": y * 1,
        "x": x,
        "it's z": -x.round(),
        "g": rng.integers(2, size=400),
        "id": rng.integers(300, size=400),
    }
    upload = Upload("", write("my cases [v2].csv", columns))
    task = file_tasks.report(upload, chosen(f"label=y&positive=1&score=x&{query}"))

    def page():
        return upload.path.with_name("report.html").read_text("utf-8").partition('id="data"')[2]

    exec(task.script, {})
    by_python = page()
    assert cli(shlex.split(task.command)[1:]).code == 0 and page() == by_python


@pytest.mark.parametrize("by", ["", "g"])
def test_the_python_applies_and_checks_as_the_command_does(cli, write, rng, by):
    y, x = binormal(rng, 200, 200)
    data = Upload("", write("cases.csv", {"y": y * 1, "x": -x, "g": rng.integers(2, size=400)}))
    asked = chosen(f"label=y&marker=x&direction.x=lower&ask=miss&miss=10&by={by}")
    assert cli(list(file_tasks.rule(data, asked).words)).code == 0
    saved = Upload("", data.path.with_name("rule-x.json"))
    verdict, run = both_ways(use_rule(saved, data, chosen("ask=check")), cli, "--json")
    assert [one.value for one in verdict.limits] == [one["value"] for one in run.json["limits"]]
    calls, run = both_ways(use_rule(saved, data, chosen("ask=apply")), cli, "--json")
    assert calls == run.json and calls["positive"] > 0


def test_the_python_plans_and_tabulates_as_the_command_does(cli):
    n, run = both_ways(plan_tasks.plan(chosen("ask=alarms&alarms=5&expected=2")), cli, "--json")
    assert n == run.json["n_neg"]
    size, run = both_ways(
        plan_tasks.plan(chosen("ask=interval&expected=90&width=10&prevalence=20")), cli, "--json"
    )
    assert size.n_total == run.json["n_total"]
    table, run = both_ways(
        plan_tasks.table(chosen("tp=26&fp=14&fn=0&tn=058&prevalence=7")), cli, "--json"
    )
    assert table.precision == run.json["confusion"]["precision"]


@pytest.mark.filterwarnings("ignore::cutwise.CutwiseWarning")
def test_every_alternative_can_be_had(rng):
    groups = {"a": cw.tabulate(*binormal(rng, 400, 400)), "b": cw.tabulate(*binormal(rng, 50, 40))}
    offers = alternatives([groups], Wish([cw.MaxFNR(0.05), cw.MaxFPR(0.06)]))
    for offer in offers:
        assert choose(groups, Wish(offer["goals"], offer["skip_small"]), None)
    kinds = [(offer["skip_small"], offer["goals"][0].confidence) for offer in offers]
    assert kinds[:2] == [(True, 0.95), (False, 0.95)] and kinds[3:] == [
        (False, "average"),
        (False, None),
    ]
    assert 0.5 < kinds[2][1] < 0.95 and max(goal.limit for goal in offers[1]["goals"]) < 0.11


def test_a_preview_finds_the_table_and_a_rare_label(write):
    rows = "".join(f"{i},{'YES' if i == 4999 else ' no'}\n" for i in range(5000))
    book = workbook(Notes=[["About"]], Data=[["Title"], ["x", "y"], [1, "no"], [2, "YES"]])
    for path, n_no in (write("a.csv", f"Title,\n,\nx,y\n{rows}"), 4999), (write("a.xlsx", book), 1):
        x, y = preview(str(path), FileOptions())["columns"]
        assert x["is_numeric"] and not y["is_numeric"]
        assert (sorted(y["values"]), y["obvious"]) == ([["YES", 1], ["no", n_no]], "YES")
