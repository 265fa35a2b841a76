"""--shard: runs that share out a pipeline's datasets without knowing of each other."""

import json

import pytest

from tests.support.project import wait_for
from tests.support.sampling import sample


def make_files(project, count, **manifest):
    """Each dataset is a folder, whose rows would show twice if its file were loaded twice."""
    names = [f"t{number:03}" for number in range(count)]
    for number, name in enumerate(names):
        project.write(f"in/{name}/1.csv", f"id,owner\n1,{number}\n2,{number}\n")
    project.manifest(source={"plugin": "files", "url": "in"}, **manifest)
    return names


def shares(project, count):
    plans = (project.command("plan", "--shard", f"{index}/{count}") for index in range(count))
    return [{one["name"] for one in plan.json["datasets"]} for plan in plans]


@pytest.mark.parametrize("target", sample(["postgres", "merge-on-read"]))
def test_three_shards_load_200_tables_once_each_though_one_is_killed(project_on, target):
    project = project_on(target)
    names = make_files(project, 200, select={"include": ["%"], "future": False})

    def start(index):
        with open(project.folder / f"{index}.log", "w") as log:
            arguments = ["--shard", f"{index}/3", "--json", "--log-level", "verbose"]
            return project.start("run", project.path, *arguments, stderr=log)

    shards = [start(index) for index in range(3)]
    try:
        wait_for(lambda: (project.folder / "0.log").read_text().count("committed generation") >= 3)
        shards[0].kill()
        shards[0].communicate()
        shards[0] = start(0)
        results = [json.loads(shard.communicate()[0]) for shard in shards]
    finally:
        for shard in shards:
            shard.kill()
    assert [result["status"] for result in results] == ["ok"] * 3, results
    assert sorted(one["name"] for result in results for one in result["datasets"]) == names
    assert all(len(result["datasets"]) > 40 for result in results)
    tables = project.tables()
    for number, name in enumerate(names):
        assert sorted((row["id"], row["owner"]) for row in tables[name]) == [
            ("1", str(number)),
            ("2", str(number)),
        ]
    assert len(tables["_weir_runs"]) == 3


@pytest.mark.parametrize("target", ["files", "odbc-mariadb"])
def test_the_number_of_shards_may_change_between_runs(project_on, target):
    project = project_on(target)
    names = make_files(project, 12)
    for count, read in [(4, 24), (2, 0)]:
        shards = [
            project.start("run", project.path, "--shard", f"{index}/{count}", "--json")
            for index in range(count)
        ]
        outputs = [shard.communicate() for shard in shards]
        assert [shard.returncode for shard in shards] == [0] * count, outputs
        assert sum(one["read"] for out, _ in outputs for one in json.loads(out)["datasets"]) == read
    assert project.generations() == dict.fromkeys(names, 1)


@pytest.mark.parametrize("target", ["postgres", "odbc-postgres"])
def test_a_shard_goes_on_when_another_gives_the_state_its_key_first(project_on, target):
    project = project_on(target)
    make_files(project, 4)
    database = project.database
    database.sql(
        "CREATE TABLE _weir_state (id text, pipeline text, scope text, generation bigint, document text)"
    )
    with database.connect() as rival:
        rival.cursor().execute("LOCK _weir_state IN SHARE MODE")
        with project.start("run", project.path, "--shard", "0/2") as shard:
            try:
                wait_for(lambda: database.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
                rival.cursor().execute("ALTER TABLE _weir_state ADD PRIMARY KEY (id)")
            finally:
                rival.commit()
            errors = shard.communicate()[1]
    assert shard.returncode == 0, errors
    assert project.data_tables() == sorted(shares(project, 2)[0])


def test_a_new_table_moves_no_other(project_on):
    project = project_on("files")
    make_files(project, 20)
    before = shares(project, 3)
    project.write("in/a_new_one/1.csv", "id\n1\n")
    assert [share - {"a_new_one"} for share in shares(project, 3)] == before


def test_a_log_is_never_split_but_views_are(project_on, postgres):
    project = project_on("postgres")
    postgres.sql(
        "".join(f"CREATE TABLE t{n} (id int PRIMARY KEY); CREATE VIEW v{n} AS TABLE t{n};" for n in range(8))
    )
    project.manifest(source=postgres.native | {"changes": True})
    found = shares(project, 3)
    assert sorted(sum(name.startswith("public.t") for name in share) for share in found) == [0, 0, 8]
    assert sum(any(name.startswith("public.v") for name in share) for share in found) > 1


def test_datasets_stay_with_those_whose_table_they_share_or_look_into(project_on):
    project = project_on("postgres")
    lookup = {"lookup": {"table": "t000", "on": {"id": "id"}, "add": {"first": "owner"}}}
    names = make_files(
        project,
        20,
        select={"include": ["%"]},
        datasets={"t01%": {"table": "shared"}} | {f"t00{n}": {"transform": [lookup]} for n in range(1, 10)},
    )
    for together in (set(names[:10]), set(names[10:])):
        assert any(together <= share for share in shares(project, 5))


def test_no_shard_takes_a_change_table_for_a_dataset(project_on):
    project = project_on("postgres")
    project.source_sql(
        "".join(
            f"CREATE TABLE t{n} (id int PRIMARY KEY, n int); CREATE TABLE t{n}_log AS FROM t{n};"
            for n in range(6)
        )
    )
    detect = {"plugin": "watermark", "column": "n", "change_table": "${SOURCE_TABLE_NAME}_log"}
    project.manifest(select={"include": ["%"]}, datasets={f"main.t{n}": {"detect": detect} for n in range(6)})
    assert sorted(name for share in shares(project, 3) for name in share) == [f"main.t{n}" for n in range(6)]


def test_what_cannot_be_sharded_is_refused(project, postgres):
    make_files(project, 1)
    assert "allows one writer" in project.run("--shard", "0/2", status=2).err
    project.run("--shard", "0/1")
    for shard in ["2/2", "1", "0/0", "a/b", "0/2/3"]:
        assert "is not I/N" in project.run("--shard", shard, status=2).err
    project.manifest(target=postgres.native, hooks={"after": ["SELECT 1"]})
    assert "move them to the scheduler" in project.run("--shard", "0/2", status=2).err
