"""One conformance suite for the three engines: memory, disk and Spark."""

import datetime
import doctest
import gc
import importlib.util
import os
import shutil
import signal
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sql_cases
from manual import run_examples
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score
from support import FIXTURES, ROOT, binormal, cells, posix_only, skip_outside_ci, slow_cells

import cutwise as cw
from cutwise._count import spilling

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*This rule calls", "ignore:::pyspark", "ignore::ResourceWarning"
)
N, TINY = 30_000, "2MB"
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # Short runs never repay the optimiser.


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    spec = importlib.util.find_spec("pyspark")
    if spec is None or not shutil.which("java"):
        skip_outside_ci("PySpark or Java is not installed")
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(Path(spec.origin).parent))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.sql.shuffle.partitions", "4")
            .config("spark.driver.extraJavaOptions", QUICK_JAVA)
            .config("spark.executor.extraJavaOptions", QUICK_JAVA)
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
            .config("spark.scheduler.minRegisteredResourcesRatio", "1")
            .getOrCreate()
        )
        yield session
        session.stop()


@pytest.fixture(params=["memory", "disk", "spark"])
def tabulate(request, tmp_path):
    """From columns to counts. The other columns are named after `tabulate`'s options."""

    def on_engine(columns, **more):
        path = tmp_path / "cases.parquet"
        pq.write_table(pa.table(columns), path)
        more |= {"label": "y", "score": "x"} | {name: name for name in list(columns)[2:]}
        if request.param == "spark":
            frame = request.getfixturevalue("spark").read.parquet(str(path))
            empty = frame.sample(fraction=0.0, seed=0).repartition(2)
            return cw.spark.tabulate(empty.union(frame), **more)
        counts = cw.tabulate_file(path, memory_limit=TINY if on_engine.away else None, **more)
        assert counts._sorted.is_in_memory != on_engine.away
        return counts

    on_engine.engine, on_engine.away = request.param, request.param != "memory"
    return on_engine


def dataset(kind):
    rng = np.random.default_rng(4)
    y, x = binormal(rng, N // 4, N - N // 4)
    chance, design = rng.random(N), {}
    match kind:
        case "ties across edges":
            x, design = x.round(1), {"frequency": rng.integers(0, 4, N)}
        case "one score in 90%":
            x, design = np.where(chance < 0.9, 0.25, x), {"sample_weight": rng.random(N) + 0.2}
        case "sorted":
            y, x = y[x.argsort()], np.sort(x).astype(np.float32)
        case "infinities, zeros and nulls":
            x = np.select(
                [chance < p for p in (0.01, 0.02, 0.2, 0.4)], [np.inf, -np.inf, 0, -0.0], x
            )
            x = pa.array(np.where(chance > 0.98, np.nan, x), mask=abs(chance - 0.5) < 0.01)
            y = pa.array(y, mask=abs(chance - 0.6) < 0.01)
        case "large integers, lower is positive":
            x = 2**62 - (x * 2000).astype(np.int64)
    return {"y": y, "x": x, **design}


@pytest.mark.parametrize(
    "kind",
    [
        "ties across edges",
        "one score in 90%",
        "sorted",
        "infinities, zeros and nulls",
        "large integers, lower is positive",
    ],
)
def test_every_engine_gives_the_same_answers(tabulate, kind):
    columns = dataset(kind)
    more = {"missing": "drop", "lower_is_positive": "lower" in kind}
    y, x = columns["y"], columns["x"]
    design = {name: columns[name] for name in list(columns)[2:]}
    want, got = cw.tabulate(y, x, **design, **more), tabulate(columns, **more)
    assert got.to_dict() == want.to_dict()
    if tabulate.engine == "spark" and kind != "one score in 90%":
        # Its jobs are slow. Once the ranges are right, the kernels are the same for every kind.
        a, b = cw.auc(got), cw.auc(want)
        assert (a.value, a.low, a.high) == pytest.approx((b.value, b.low, b.high), abs=1e-12)
        rules = (cw.choose_threshold(own, cw.MaxAlertRate(0.05)) for own in (got, want))
        assert len({(rule.threshold, cells(rule.confusion)) for rule in rules}) == 1
        return

    for area in (
        cw.auc,
        cw.average_precision,
        lambda c: cw.partial_auc(c, max_fpr=0.3),
        lambda c: cw.partial_auc(c, min_sensitivity=0.6),
    ):
        a, b = area(got), area(want)
        for name in "value", "low", "high", "std_error":
            assert getattr(a, name) == pytest.approx(getattr(b, name), abs=1e-12)

    exactly = {"rel": 1e-12 * ("sample_weight" in design), "abs": 0}
    for goal in (
        cw.MaxFPR(0.05),
        cw.MaxFNR(0.1),
        cw.MaxAlertRate(0.05),
        cw.MinNPV(0.9, prevalence=0.1),
        cw.Youden(),
    ):
        a, b = cw.choose_threshold(got, goal), cw.choose_threshold(want, goal)
        assert (a.threshold, a.guarantee) == (b.threshold, b.guarantee)
        assert cells(a.confusion) == pytest.approx(cells(b.confusion), **exactly)
    for point in cw.equal_error_rate, lambda c: cw.rate_at(c, "npv", sensitivity=0.9):
        a, b = point(got), point(want)
        assert (a.value, a.low, a.high) == pytest.approx((b.value, b.low, b.high), abs=1e-9)
    rule = cw.choose_threshold(want, cw.MaxFNR(0.1))
    a, b = (cw.threshold_table(own, [rule.threshold, np.inf]).to_table() for own in (got, want))
    for name in b:
        assert a[name] == pytest.approx(b[name], rel=1e-9, nan_ok=True)
    assert cw.check(rule, got).status == cw.check(rule, want).status != "violated"

    curve, whole = cw.roc(got), cw.roc(want)
    assert curve.thinned == tabulate.away
    kept = np.isin(whole.thresholds[1:], curve.thresholds[1:])
    assert curve.fpr[1:] == pytest.approx(whole.fpr[1:][kept], **exactly)
    assert curve.tpr[1:] == pytest.approx(whole.tpr[1:][kept], **exactly)

    # Against peers too, on the ranks of the complete rows.
    complete = pa.table(columns).drop_null().to_pandas().dropna()
    scores = complete["x"].to_numpy() * (-1 if more["lower_is_positive"] else 1)
    labels, ranks = complete["y"].to_numpy(bool), stats.rankdata(scores).astype(np.float64)
    weights = complete[next(iter(design))].to_numpy() if design else None
    for ours, peer in (cw.auc, roc_auc_score), (cw.average_precision, average_precision_score):
        assert ours(got).value == pytest.approx(
            peer(labels, ranks, sample_weight=weights), abs=1e-12
        )
    called = rule.predict(complete["x"].to_numpy())
    assert cells(cw.confusion(got, rule.threshold)) == pytest.approx(
        slow_cells(labels, called, weights), **exactly
    )


def test_one_score_and_one_class(tabulate):
    counts = tabulate({"y": np.zeros(N, int), "x": np.full(N, 7.0)})
    assert (counts.n_pos, counts.n_neg) == (0, N)
    assert cw.choose_threshold(counts, cw.MaxFPR(0.01)).threshold == 8


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("x", np.nan, "1 missing value"),
        ("y", 2, "two labels"),
        ("frequency", 0.5, "whole number"),
        ("sample_weight", -1, "negative|0 or more"),
    ],
)
def test_one_bad_row_is_found(tabulate, rng, column, value, message):
    columns = dict(zip("yx", binormal(rng, N // 2, N // 2), strict=True))
    columns[column] = np.append(columns.get(column, np.ones(N))[1:], value)
    with pytest.raises(cw.InputError, match=message):
        tabulate(columns)


def test_what_needs_memory_is_refused_by_name(tabulate, rng):
    y, x = binormal(rng, N // 2, N // 2)
    with tabulate({"y": y, "x": stats.norm.cdf(x)}) as counts:
        if not tabulate.away:
            assert cw.calibration(counts).brier > 0
            return
        with pytest.raises(cw.InputError, match="the bootstrap needs all cases in memory"):
            cw.auc(counts, method="bootstrap")
        with pytest.raises(cw.InputError, match="calibration needs all cases in memory"):
            cw.calibration(counts)
    with pytest.raises(cw.CutwiseError, match="closed"):
        cw.auc(counts)
    with pytest.raises(cw.InputError, match="cluster="):
        tabulate({"y": y, "x": x, "cluster": np.arange(N) // 2})


def test_spilled_files_are_removed_after_an_error(write, rng, tmp_path, monkeypatch):
    path = write("cases.csv", dict(zip("yx", binormal(rng, N, N), strict=True)))
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    def full(*_):
        assert any(folder.rglob("0-0"))
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(spilling.Disk, "_write", full)
    with pytest.raises(cw.InputError, match="No space left"):
        cw.tabulate_file(path, label="y", score="x", memory_limit=TINY)
    assert not list(folder.iterdir())


def test_commands_give_the_same_on_disk(cli, write, rng, tmp_path):
    y, x = binormal(rng, N // 2, N // 2)
    data = [
        write("cases.csv", {"y": y, "x": x, "g": rng.integers(3, size=N)}),
        "--label y --score x",
    ]
    found = []
    for limit in "1GB", TINY:
        rule, out = tmp_path / "rule.json", tmp_path / "out.csv"
        size = f"--memory-limit {limit}"
        rules = cli("threshold", *data, "--by g --max-fpr 0.1 --json --save", rule, size).json
        assert cli("apply", rule, data[0], "-o", out, size).code == 0
        assert cli("report", *data, "--max-fpr 0.1 -o", tmp_path / "r.html", size).code == 0
        found.append((rules, out.read_bytes(), cli("check", rule, data[0], "--json", size).json))
    assert found[0] == found[1]


def test_losing_a_task_or_an_executor_changes_no_answer(spark, rng, tmp_path):
    y, x = binormal(rng, N // 2, N // 2)
    want, marks = cw.tabulate(y, x.round(2)), str(tmp_path)

    def dies_midway(batches):
        from pyspark import TaskContext

        task = TaskContext.get()
        for batch in batches:
            yield batch
            if task.partitionId() == 1 and not task.attemptNumber():
                Path(marks, f"stage {task.stageId()}").touch()
                os._exit(1)

    frame = spark.createDataFrame(pa.table({"y": y, "x": x.round(2)})).repartition(3)
    got = cw.spark.tabulate(frame.mapInArrow(dies_midway, frame.schema), label="y", score="x")
    assert list(tmp_path.glob("stage *"))
    assert cw.auc(got).value == cw.auc(want).value

    def executor_dies(block):
        """Each Python worker is a child of a daemon, which is a child of its executor."""
        try:
            Path(marks, "executor").touch(exist_ok=False)
        except FileExistsError:
            return block.pos.sum()
        daemon = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()
        assert b"ExecutorBackend" in Path(f"/proc/{daemon[1]}/cmdline").read_bytes()
        os.kill(int(daemon[1]), signal.SIGKILL)
        os._exit(1)

    if sys.platform == "linux":
        assert sum(got._sorted.fold(executor_dies)) == want.n_pos
    goal = cw.MaxFPR(0.01)
    assert cw.choose_threshold(got, goal).confusion == cw.choose_threshold(want, goal).confusion


def test_a_spark_cache_is_freed(spark):
    def cached():
        return spark.sparkContext._jsc.getPersistentRDDs().size()

    gc.collect()
    before = cached()
    frame = spark.createDataFrame([("a", 1.0), ("b", 2.0)], "`the.label` string, `a``b` double")
    counts = cw.spark.tabulate(frame, label="the.label", score="a`b", pos_label="b")
    assert (cw.auc(counts).value, cached()) == (1, before + 1)
    del counts
    gc.collect()
    assert cached() == before


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_rules_as_spark_columns(spark, rng, dtype):
    y, x = binormal(rng, 400, 400)
    x, groups = (x * 30).round(1).astype(dtype), rng.choice(["a", "b' --"], 800)
    counts = cw.tabulate(y, x)
    rule = cw.choose_threshold(cw.tabulate(~y, x, lower_is_positive=True), cw.MaxFPR(0.1))
    zone = cw.choose_zone(counts, rule_out=cw.MaxFNR(0.05), rule_in=cw.MaxFPR(0.05))
    rules = cw.choose_thresholds(
        {g: cw.tabulate(y[groups == g], x[groups == g]) for g in set(groups)}, cw.MaxFNR(0.1)
    )
    gaps = [None, None if dtype is np.int64 else np.nan]
    table = pa.table({"x": pa.array([*x, *gaps, 1], pa.from_numpy_dtype(dtype))})
    frame = spark.createDataFrame(table.append_column("g", pa.array([*groups, "a", "a", "new"])))
    decide = cw.spark.decision
    rows = frame.select(
        decide(rule, "x"), decide(zone, "x"), decide(rules, "x", group="g")
    ).collect()
    want = zip(rule.predict(x), zone.predict(x), rules.predict(x, groups), strict=True)
    assert list(map(tuple, rows[:-1])) == [*want, (None,) * 3, (None,) * 3]
    assert rows[-1][2] is None


DAY = datetime.date(2026, 1, 2)
NOON = datetime.datetime(2026, 1, 2, 12, 0, 0, 500_000)


@pytest.mark.parametrize(
    ("known", "names", "want"),
    [
        ([True, False], [False, True], [1, 0]),
        (["TRUE", "False"], [False, True], [1, 0]),
        ([0, 1], [True, False], [1, 0]),
        ([1, 2], ["1", "2.0", " 2", "01", "x"], [0, 1, 1, None, None]),
        (["1", "01"], [1, 2], [0, None]),
        (["1", "1.0"], ["1.0", "1", "1.00"], [1, 0, None]),
        (["10000000", 0.0001], [1e7, 0.0001, 0.5], [0, 1, None]),
        ([2**53, 2**53 + 1], [2**53 + 1, 2**53, 2**53 + 2], [1, 0, None]),
        (["2026-01-02 00:00:00", "x"], [DAY], [0]),
        ([DAY, NOON], ["2026-01-02", "2026-01-02T12:00:00.5"], [0, 1]),
        (["x", NOON], [NOON], [1]),
        (["caf\u00e9", "a"], ["cafe\u0301", "A"], [0, None]),
    ],
)
def test_a_group_has_one_name_on_every_engine(spark, known, names, want):
    """The first group's rule calls the score 50 positive, and the second's negative."""
    counts = [cw.tabulate([0] * 10, np.arange(10) + shift) for shift in (0, 100)]
    rules = cw.choose_thresholds(dict(zip(known, counts, strict=True)), cw.MaxFPR(0.1, None))
    frame = spark.createDataFrame(pa.table({"g": names, "x": [50] * len(names)}))
    found = [row[0] for row in frame.select(cw.spark.decision(rules, "x", group="g")).collect()]
    assert found == [None if position is None else position == 0 for position in want]
    for name, called in zip(names, found, strict=True):
        if called is None:
            with pytest.raises(cw.InputError, match="no rule"):
                rules.predict([50], [name])
        else:
            assert rules.predict([50], [name])[0] == called


def test_times_in_nanoseconds_are_the_same_groups():
    counts = cw.tabulate([0] * 10, range(10))
    rules = cw.choose_thresholds({"2026-01-02": counts}, cw.MaxFPR(0.1, None))
    assert rules.predict([50], np.array([DAY], "datetime64[ns]"))[0]


def test_a_rule_with_levels_on_spark(spark):
    zone = cw.load_rule(FIXTURES / "v2" / "levels_zone.json")
    sizes = ["small", " Medium", "large", "tiny", "2", None]
    frame = spark.createDataFrame([(size,) for size in sizes], "size string")
    found = [row[0] for row in frame.select(cw.spark.decision(zone, "size")).collect()]
    assert found == ["negative", "review", "positive", None, None, None]


def test_long_decimals_on_spark(spark):
    def frame(*scores):
        return spark.createDataFrame(pa.table({"y": [0, 1], "x": list(map(Decimal, scores))}))

    whole = frame(2**53, 2**53 + 1)
    rule = cw.choose_threshold(cw.spark.tabulate(whole, label="y", score="x"), cw.Youden())
    assert rule.threshold == 2**53 + 1
    assert [row[0] for row in whole.select(cw.spark.decision(rule, "x")).collect()] == [False, True]
    long = "0.10000000000000000001"
    assert cw.auc(cw.spark.tabulate(frame(long, "0.2"), label="y", score="x")).value == 1
    with pytest.raises(cw.InputError, match="would tie"):
        cw.spark.tabulate(frame("0.1", long), label="y", score="x")


def test_every_engine_counts_the_calls_on_unlabelled_rows(tabulate, rng):
    y, x = binormal(rng, N // 2, N // 2)
    frequency, rule = rng.integers(0, 3, N), cw.choose_threshold(cw.tabulate(y, x), cw.MaxFNR(0.2))
    labels = np.where((x > 1) | (rng.random(N) < 0.9), y, np.nan)
    x[:10] = np.nan
    counts = tabulate({"y": labels, "x": x, "frequency": frequency}, missing="drop")
    want = cw.check(rule, cw.tabulate(labels, x, frequency=frequency, missing="drop"))
    assert cw.check(rule, counts) == want
    uncalled = frequency[np.isnan(labels) & (x < rule.threshold)].sum()
    assert f"and {uncalled:,} that it calls negative" in str(want)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_counts_on_disk_survive_a_fork(write, rng):
    y, x = binormal(rng, N, N)
    path = write("cases.csv", {"y": y * 1, "x": x})
    counts = cw.tabulate_file(path, label="y", score="x", memory_limit=TINY)
    want, children = cw.auc(counts), []
    for _ in range(3):
        if not (child := os.fork()):
            code = 1
            try:
                code = int(any(cw.auc(counts) != want for _ in range(10)))
            finally:
                os._exit(code)
        children.append(child)
    assert all(cw.auc(counts) == want for _ in range(10))
    assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]


def test_the_manuals_examples(spark, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(ROOT / "docs" / "scale.md", cli, spark=spark)


def test_the_docstrings_examples(spark):
    failed, attempted = doctest.testmod(cw.spark, extraglobs={"spark": spark})
    assert attempted and not failed


def test_an_obvious_positive_label_needs_no_option(tabulate):
    y = np.resize(["yes", "no", "no"], N)
    assert tabulate({"y": y, "x": np.arange(N)}).n_pos == N / 3


def test_exported_sql_gives_what_apply_writes_on_spark(spark):
    for name, table in sql_cases.TABLES.items():
        spark.createDataFrame(table).coalesce(1).createOrReplaceTempView(name)
        sql_cases.assert_agrees("spark", name, lambda query: spark.sql(query).collect())
    spark.createDataFrame(sql_cases.CLASS_TABLE).coalesce(1).createOrReplaceTempView("classes")
    sql_cases.assert_classes_agree("spark", lambda query: spark.sql(query).collect())
