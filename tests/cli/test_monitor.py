"""The monitor page, in a real browser."""

import time

import pytest
from selenium import webdriver

from tests.conftest import require
from tests.support.project import SANITIZED, wait_for
from tests.support.sampling import sample
from tools.servers import find_program

MARKUP = "<img src=x onerror=document.title=1>"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def text(self, selector):
        return self.driver.execute_script("return document.querySelector(arguments[0]).innerText", selector)

    def count(self, selector):
        return self.driver.execute_script("return document.querySelectorAll(arguments[0]).length", selector)

    def wait_for(self, selector, text):
        wait_for(lambda: text in self.text(selector))


@pytest.fixture
def page():
    require(find_program("chromedriver"), "Debian's chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium")
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "no-proxy-server",
        "window-size=1280,900",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument("--" + flag)
    with webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver"))) as driver:
        yield Page(driver)


def test_it_shows_progress_the_end_of_a_run_and_a_failure(project, postgres, serve, page):
    postgres.sql("CREATE TABLE gate AS SELECT 1 AS n")
    slow = "SELECT i, CASE WHEN i = 90000 THEN pg_advisory_xact_lock(1)::text END AS waits FROM generate_series(1, 100000) i"
    project.manifest(source=postgres.native, schedule={"every": "1h"}, datasets={"slow": {"query": slow}})
    with postgres.connect() as holder:
        holder.cursor().execute("SELECT pg_advisory_lock(1)")
        page.driver.get(serve().url)
        page.wait_for("#datasets", "65,536")
        assert "running" in page.text("#heading") and page.count("#datasets progress") == 1
    page.wait_for("#heading", "ok")
    assert page.text("#datasets").count("100,000") == 2 and "in 59m" in page.text("#datasets")
    assert [word for word in page.text("#diagram").split() if word in ("postgres", "apply", "duckdb")] == [
        "postgres",
        "apply",
        "duckdb",
    ]

    project.manifest(schedule={"every": "3s"}, datasets={"slow": {"query": "SELECT * FROM nowhere"}})
    page.wait_for("#errors", '"nowhere" does not exist')
    assert page.count("#chart .ok") == 1 and page.count("#chart .failed") >= 1
    assert not [entry for entry in page.driver.get_log("browser") if entry["level"] == "SEVERE"]


def test_markup_in_names_and_rejected_rows_stays_text(project, serve, page):
    for name, rows in {"eu": f"1\n{MARKUP}\n", "us": "x\ny\n"}.items():
        project.write(f"{name}/{MARKUP}.csv", "id\n" + rows)
    sources = {name: {"plugin": "files", "url": name, "types": {"id": "integer"}} for name in ("eu", "us")}
    project.manifest(name=MARKUP, description=MARKUP, sources=sources, defaults={"on_bad_row": "reject"})
    page.driver.get(serve().url)
    page.wait_for("#rejects", "By source: eu 1, us 2")
    assert all(MARKUP in page.text(part) for part in ("nav", "#heading", "#datasets", "#rejects"))
    assert page.count("img") == 0 and page.driver.title == "Weir"


@pytest.mark.parametrize("count", sample([200, 1000]))
def test_many_tables(project, serve, page, count):
    project.source_sql(
        "BEGIN;" + "".join(f"CREATE TABLE t{n:03} AS SELECT {n} AS id;" for n in range(count)) + "COMMIT"
    )
    project.run()
    start = time.monotonic()
    assert len(project.command("plan").json["datasets"]) == count
    assert SANITIZED or time.monotonic() - start < 10, "a thousand take 2 s on a machine that is idle"
    page.driver.get(serve().url)
    page.wait_for("#range", f"1 to 50 of {count:,}")
    page.driver.find_element("id", "next").click()
    assert "main.t050" in page.text("#datasets")
    page.driver.find_element("id", "filter").send_keys(f"t{count - 1}")
    assert page.count("#datasets tbody tr") == 1
