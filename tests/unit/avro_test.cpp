#include "plugins/lib/iceberg/avro.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>

namespace weir::iceberg {
namespace {

const Json& schema() {
  static const Json record = Json::parse(R"({"type": "record", "name": "r", "fields": [
      {"name": "n", "type": "long", "field-id": 1},
      {"name": "bytes", "type": ["null", "bytes"], "field-id": 2},
      {"name": "list", "type": {"type": "array", "items": "long"}, "field-id": 3}]})");
  return record;
}

TEST_CASE("Avro records read back as they were written") {
  CHECK(rc::check([](const std::vector<std::tuple<int64_t, std::string, std::vector<int64_t>>>& values) {
    std::vector<Json> records;
    for (const auto& [number, bytes, list] : values)
      records.push_back(
          {{"n", number}, {"bytes", bytes.empty() ? Json() : Json(to_hex(bytes))}, {"list", list}});
    RC_ASSERT(Json(read_avro(write_avro(schema(), {}, records), schema(), "t.avro")).dump() ==
              Json(records).dump());
  }));
}

TEST_CASE("members are known by their field ids") {
  Json renamed = schema();
  renamed["fields"][0]["name"] = "other";
  CHECK(read_avro(write_avro(renamed, {}, {{{"other", 7}}}), schema(), "t.avro").at(0).at("n") == 7);
}

TEST_CASE("a damaged Avro file is an error that names it, or is read") {
  const std::string whole = write_avro(schema(), {}, {{{"n", -1}, {"bytes", "00ff"}, {"list", {1, 2}}}});
  for (size_t at = 0; at < whole.size(); ++at) {
    for (const char byte : {'\0', '\x7F', '\xFF'}) {
      std::string damaged = whole;
      damaged[at] = byte;
      try {
        const auto records = read_avro(damaged, schema(), "t.avro");
        CHECK(records.size() == 1);
      } catch (const Error& error) {
        CHECK(std::string_view(error.what()).starts_with("cannot read t.avro"));
      }
    }
  }
  CHECK_THROWS_AS(read_avro(whole.substr(0, whole.size() - 1), schema(), "t.avro"), Error);
}

}  // namespace
}  // namespace weir::iceberg
