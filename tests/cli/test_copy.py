"""`weir copy` and `weir init`, which need no manifest."""

import gzip
import json
import subprocess

import pyarrow.parquet
import pytest
import yaml

from tests.support.project import WEIR

CSV = "id,code,price\n1,00417,1.50\n2,x,\n"


@pytest.fixture
def weir(project):
    project.write("a b.csv", CSV)

    def run(*arguments, status=0, answers="", env=None):
        done = subprocess.run(
            [WEIR, *arguments],
            cwd=project.folder,
            env=project.env | (env or {}),
            input=answers,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_between_files(project, weir):
    weir("copy", "a b.csv", "out.parquet")
    assert pyarrow.parquet.read_table(project.folder / "out.parquet")["code"].to_pylist() == ["00417", "x"]
    weir("copy", "out.parquet", "new/back.csv.gz")
    assert gzip.decompress((project.folder / "new/back.csv.gz").read_bytes()).decode().replace('"', "") == CSV
    project.write("none.csv", "id,v\n")
    weir("copy", "none.csv", "out.parquet")
    assert pyarrow.parquet.read_table(project.folder / "out.parquet").shape == (0, 2)
    assert not list(project.folder.rglob(".weir*"))


def test_through_every_kind_of_place(project, weir, postgres, bucket):
    s3 = [f"s3.{name}={value}" for name, value in bucket.settings.items()]
    weir("copy", "a b.csv", postgres.url, "--table", "t")
    weir("copy", "odbc:" + postgres.connection, bucket.url + "/in", *(f"--target-option={one}" for one in s3))
    weir("copy", bucket.url + "/in", "out.duckdb", *(f"--source-option={one}" for one in s3))
    assert project.query("SELECT id, code, price::text FROM t ORDER BY id") == [
        (1, "00417", "1.50"),
        (2, "x", None),
    ]
    weir("copy", "out.duckdb", "one.jsonl", "--query", "SELECT max(id) AS top FROM t")
    assert json.loads((project.folder / "one.jsonl").read_text()) == {"top": 2}


def test_a_second_copy_replaces_or_appends_and_spares_other_tables(project, weir):
    project.write("b.csv", "id\nseven\n")
    project.query("CREATE TABLE b AS SELECT 1 AS mine")
    for flags in ([], [], ["--append"]):
        weir("copy", "a b.csv", "out.duckdb", *flags)
    assert len(project.rows('"a b"')) == 4
    assert "--force" in weir("copy", "b.csv", "out.duckdb", status=1) and project.rows("b") == [(1,)]
    weir("copy", "b.csv", "out.duckdb", "--force")
    assert project.query("SELECT id FROM b") == [("seven",)] and len(project.rows('"a b"')) == 4


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["gopher://u:hunter22@127.0.0.1:1/d", "x.csv"], 2, "expected a file, a folder"),
        (["postgresql://u:hunter22@127.0.0.1:1/d", "x.csv"], 1, "refused"),
        (["b.csv", "s3:/lake/x"], 2, "expected a path or s3://bucket/folder"),
        ([".", "x.csv"], 2, "2 datasets cannot go into one file"),
        (["b.csv", "x.csv", "--source-option", "delimitr=;"], 2, "did you mean 'delimiter'"),
        (["nowhere.csv", "x.csv"], 1, "nowhere.csv"),
    ],
)
def test_what_copy_refuses(project, weir, arguments, status, cause):
    project.write("b.csv", CSV)
    said = weir("copy", *arguments, status=status)
    assert cause in said and "hunter22" not in said and not (project.folder / "x.csv").exists()


SHOP = """CREATE TABLE orders (id int PRIMARY KEY, "Updated At" timestamp); CREATE TABLE "odd: #name" (id int PRIMARY KEY);
    CREATE TABLE log (line text); CREATE TABLE skipped (id int); INSERT INTO orders VALUES (1, '2030-01-01');"""


def test_init_asks_suggests_and_keeps_the_password_out(project, weir, postgres):
    postgres.sql(SHOP + f"CREATE ROLE {postgres.name} LOGIN SUPERUSER PASSWORD 'hunter22'")
    url = f"postgresql://{postgres.name}:hunter22@" + postgres.url.split("@")[1]
    said = weir("init", answers=f"shop\n{url}\nout.duckdb\no%, log\ny\n\n")
    text = (project.folder / "shop.yaml").read_text()
    assert (
        "public.skipped" in said
        and "WEIR_SOURCE_PASSWORD" in said
        and "hunter22" not in said + text
        and "# " in text
    )
    assert yaml.safe_load(text)["datasets"] == {
        "public.log": {"detect": "reload"},
        "public.odd: #name": {"detect": "compare", "history": True},
        "public.orders": {
            "detect": {
                "plugin": "watermark",
                "column": "Updated At",
            },
            "history": True,
        },
    }
    weir("run", "shop.yaml", env={"WEIR_SOURCE_PASSWORD": "hunter22"})
    assert len(project.rows("orders__history")) == 1


def test_init_by_flags(project, weir):
    (project.folder / "pipelines").mkdir()
    flags = ["init", "pipelines/p.yaml", "--source", "a b.csv", "--target", "out.duckdb"]
    assert "schedule.every" in weir(*flags, "--every=often", status=2)
    weir(*flags, "--every=5m")
    assert "is there already" in weir(*flags, status=2)
    weir("run", "pipelines/p.yaml")
    assert len(project.rows('"a b"')) == 2
    assert "--source is needed" in weir("init", status=2)
    assert "target" in weir("init", "--source=a b.csv", "--target=postgresql://127.0.0.1:1/d", status=1)
    assert not (project.folder / "pipeline.yaml").exists()
