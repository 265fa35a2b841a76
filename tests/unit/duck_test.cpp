#include "plugins/lib/scratch/duck.hpp"

#include <doctest/doctest.h>

#include "tests/unit/test_host.hpp"

namespace weir::duck {
namespace {

TEST_CASE("A connection that a failure closes in mid-query leaves the database sound") {
  const TestHost host;
  const Context& context = host.context;
  const auto database = std::make_shared<Database>("", context, Options{{"threads", "4"}});
  Connection staying(database, context);
  staying.execute("CREATE TABLE numbers AS SELECT range AS n FROM range(1000000)");
  const auto fail_in_mid_query = [&] {
    Connection(database, context)
        .query("SELECT md5(n::VARCHAR) FROM numbers", {{"hash", Kind::text}},
               [](const Batch&) { throw data_error("refused"); });
  };
  for (int i = 0; i < 40; ++i) CHECK_THROWS_WITH(fail_in_mid_query(), "refused");
  CHECK(staying.count("numbers") == 1'000'000);
}

}  // namespace
}  // namespace weir::duck
