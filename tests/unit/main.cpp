#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

int main(int count, char** values) {
  // Properties are seeded, unless the caller wants other cases.
  setenv("RC_PARAMS", "seed=20300131 max_success=500", 0);
  return doctest::Context(count, values).run();
}
