"""CI runs a sample of each kind of test. `tools/dev test --all` also runs the cases that are marked here."""

import zlib

import pytest

exhaustive = pytest.mark.exhaustive
# Of the cases that differ only in the named parameter, CI runs one. Which it is varies from test to test.
one_of_each = pytest.mark.one_of_each


def sample(cases, *kept, ids=None):
    """Parameters of which CI runs only `kept`: by default the first."""
    cases = list(cases)
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]),
            marks=[] if case in (kept or cases[:1]) else [exhaustive],
            id=ids(case) if ids else None,
        )
        for case in cases
    ]


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="every seed, and every pair of source and target")
    parser.addoption("--cluster", action="store_true", help="the tests that need Trino, and no others")


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: it runs only with --all")
    config.addinivalue_line("markers", "one_of_each(parameter): the other values run only with --all")
    config.addinivalue_line("markers", "cluster: it needs Trino, and runs only with --cluster")


def leave_one_of_each(items):
    groups = {}
    for item in items:
        marker = item.get_closest_marker("one_of_each")
        if marker and hasattr(item, "callspec") and not item.get_closest_marker("exhaustive"):
            others = {name: value for name, value in item.callspec.params.items() if name != marker.args[0]}
            groups.setdefault(f"{item.originalname} {others}", []).append(item)
    for group in groups.values():
        del group[zlib.crc32(group[0].name.encode()) % len(group)]
        for item in group:
            item.add_marker(exhaustive)


def pytest_collection_modifyitems(config, items):
    leave_one_of_each(items)

    def is_wanted(item):
        in_sample = config.option.all or not item.get_closest_marker("exhaustive")
        return in_sample and bool(item.get_closest_marker("cluster")) == config.option.cluster

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture
def thorough(request):
    """For a test that can itself do more or less."""
    return request.config.option.all
