// What the fuzzer feeds, on its seeds and on inputs like those that it has found faults with.
#include "tests/fuzz/parsers.hpp"

#include <doctest/doctest.h>

#include <weir/error.hpp>
#include <weir/json.hpp>

namespace weir::fuzz {
namespace {

bool is_read_or_refused(const Parser& parser, const std::string& bytes) {
  auto error = sized<WeirError>();
  return guard(&error, [&] { parser.feed(bytes); }) != WEIR_BUG;
}

TEST_CASE("each parser reads its seeds, and reads or refuses them when they are cut or changed") {
  for (const auto& [name, parser] : parsers()) {
    INFO(name);
    for (const std::string& seed : parser.seeds) {
      CHECK_NOTHROW(parser.feed(seed));
      for (size_t at = 0; at < seed.size(); ++at) {
        CHECK(is_read_or_refused(parser, seed.substr(0, at)));
        CHECK(is_read_or_refused(parser, std::string(seed).replace(at, 1, "\xFF")));
      }
    }
  }
}

// Feeds the parser's first seed with one part of it replaced.
void feed_changed(const char* name, std::string_view part, std::string_view replacement) {
  const Parser& parser = parsers().at(name);
  std::string bytes = parser.seeds.front();
  parser.feed(bytes.replace(bytes.find(part), part.size(), replacement));
}

TEST_CASE("a JSON number is read only into an integer that holds it") {
  CHECK(Json::parse("9223372036854775807").get<int64_t>() == INT64_MAX);
  CHECK(Json::parse("-9223372036854775808").get<int64_t>() == INT64_MIN);
  CHECK(Json::parse("18446744073709551615").get<uint64_t>() == UINT64_MAX);
  CHECK(Json::parse("1e3").get<int>() == 1000);
  CHECK_THROWS_AS(Json::parse("9223372036854775808").get<int64_t>(), Json::out_of_range);
  CHECK_THROWS_AS(Json::parse("-1").get<size_t>(), Json::out_of_range);
  CHECK_THROWS_AS(Json::parse("[4294967297]").get<std::vector<int>>(), Json::out_of_range);
  CHECK_THROWS_WITH_AS(feed_changed("dfm", R"("length": 5)", R"("length": 8e122)"),
                       doctest::Contains("8e+122 is out of range"), Error);
}

TEST_CASE("state of another shape is refused as damaged") {
  const auto damaged = doctest::Contains("is damaged");
  CHECK_THROWS_WITH_AS(feed_changed("state", R"({"position":"a","consumed":true})", R"("a")"), damaged,
                       Error);
  CHECK_THROWS_WITH_AS(feed_changed("state", R"({"key":"0"})", "[]"), damaged, Error);
  CHECK_THROWS_WITH_AS(feed_changed("state", "reload", "reloaf"), damaged, Error);
}

}  // namespace
}  // namespace weir::fuzz
