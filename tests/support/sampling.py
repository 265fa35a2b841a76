"""CI runs a sample of each kind of test. `tools/dev test --all` also runs the cases that are marked here."""

import pytest

exhaustive = pytest.mark.exhaustive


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
    config.addinivalue_line("markers", "cluster: it needs Trino, and runs only with --cluster")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        in_sample = config.option.all or not item.get_closest_marker("exhaustive")
        return in_sample and bool(item.get_closest_marker("cluster")) == config.option.cluster

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture
def thorough(request):
    """For a test that can itself do more or less."""
    return request.config.option.all
