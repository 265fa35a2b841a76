#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

// DuckDB was not built to show the thread sanitizer how its own threads agree.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer looks for this name
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_options() {
  return "ignore_noninstrumented_modules=1";
}

int main(int count, char** values) {
  // Properties are seeded, unless the caller wants other cases.
  setenv("RC_PARAMS", "seed=20300131 max_success=500", 0);
  return doctest::Context(count, values).run();
}
