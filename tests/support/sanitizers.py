"""What a build with sanitizers needs from the tests."""

import os
from pathlib import Path

HERE = Path(__file__).parent
# Other people's libraries were not built to show how their threads agree.
# Some test plugins crash on purpose, and the tests see any other crash by its status.
# The search for deadlocks follows 64 locks at most, and DuckDB's allocator takes more before a fork.
# Arrow's allocator has a thread from the start, and makes forks safe by itself.
OPTIONS = {
    "ASAN_OPTIONS": f"detect_leaks=1:handle_segv=0:verify_asan_link_order=0:suppressions={HERE / 'address.supp'}",
    "LSAN_OPTIONS": f"print_suppressions=0:suppressions={HERE / 'leaks.supp'}",
    "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
    "TSAN_OPTIONS": "ignore_noninstrumented_modules=1:atexit_sleep_ms=0:handle_segv=0:detect_deadlocks=0"
    f":die_after_fork=0:suppressions={HERE / 'threads.supp'}",
}


def report_prefix(build):
    return build / f"report-{os.getpid()}"


def environment(build):
    """Reports go to files, where they are found even if the run was meant to fail or was killed."""
    settings = {name: f"{options}:log_path={report_prefix(build)}" for name, options in OPTIONS.items()}
    # A sanitizer calls dlopen itself, so the RPATH by which the odbc plugin finds the system's drivers is lost.
    return settings | {"LTDL_LIBRARY_PATH": ":".join(map(str, Path("/usr/lib").glob("*/odbc")))}


def take_reports(build):
    texts = []
    for file in build.glob(f"{report_prefix(build).name}.*"):
        texts.append(file.read_text())
        file.unlink()
    return "".join(texts)
