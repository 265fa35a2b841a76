// Runs the worked example at the head of each file in plugins/apply/sql.
#include <doctest/doctest.h>

#include <format>
#include <future>
#include <regex>
#include <sstream>

#include "plugins/apply/sql_files.hpp"
#include "plugins/lib/scratch/duck.hpp"
#include "tests/unit/test_host.hpp"

namespace weir::apply {
namespace {

using Words = std::vector<std::string>;

struct ExampleTable {
  std::string name;
  Words columns;
  std::vector<Words> rows;
};

struct Example {
  std::string conditions;
  std::vector<ExampleTable> given;
  std::vector<ExampleTable> result;
};

Words words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

Example example_in(std::string_view file) {
  Example example;
  std::vector<ExampleTable>* tables = nullptr;
  std::istringstream lines{std::string(file)};
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    if (line.starts_with("-- Example")) {
      example.conditions = line;
      tables = &example.given;
    } else if (line == "-- Result:") {
      tables = &example.result;
    } else if (tables != nullptr) {
      const Words words = words_of(line.substr(2));
      if (words.at(0).ends_with(':')) {
        tables->push_back({words[0].substr(0, words[0].size() - 1), {words.begin() + 1, words.end()}, {}});
      } else {
        tables->back().rows.push_back(words);
      }
    }
  }
  return example;
}

// The scratch tables as the steps find them. A column that an example leaves out has its default.
std::map<std::string, std::string> scratch_tables() {
  const std::string data = "c0 INTEGER, c1 VARCHAR, ";
  const std::string change = "op VARCHAR, seq VARCHAR, time TIMESTAMPTZ, arrival BIGINT DEFAULT 1, ";
  const auto flags = [](const char* names) {
    return join(words_of(names), ", ",
                [](const std::string& name) { return name + " BOOLEAN DEFAULT false"; });
  };
  const std::string changes = data + change + flags("deleted rekeyed inferred inherits_c1 requires_c1");
  const std::string period = data + "valid_from TIMESTAMPTZ, valid_to TIMESTAMPTZ";
  return {
      {"feed", data + change + "old_c0 INTEGER, number BIGINT"},
      {"changes", changes},
      {"pushed", data + "id BIGINT, seq VARCHAR, time TIMESTAMPTZ, deleted BOOLEAN"},
      {"seen", "c0 INTEGER, arrival BIGINT, " + flags("unchanged")},
      {"repeated", "c0 INTEGER"},
      {"unseen_keys", "c0 INTEGER"},
      {"rejected_keys", "c0 INTEGER"},
      {"stored_keys", "c0 INTEGER, time TIMESTAMPTZ"},
      {"version_keys", "c0 INTEGER, valid_to TIMESTAMPTZ"},
      {"stored_scopes", "scope VARCHAR, arrival BIGINT"},
      {"scoped_keys", "c0 INTEGER, scope VARCHAR, deleted_at TIMESTAMPTZ"},
      {"turn_keys", "c0 INTEGER, dataset INTEGER"},
      {"passing_keys", "c0 INTEGER, dataset INTEGER, " + flags("deleted")},
      {"turn_columns", "name VARCHAR, dataset INTEGER"},
      {"overruled", "id BIGINT"},
      {"all_stored", data + "deleted_at TIMESTAMPTZ"},
      {"all_versions", period},
      {"versions", period + ", next_from TIMESTAMPTZ, place BIGINT"},
      {"stored", data + "deleted_at TIMESTAMPTZ"},
      {"journal",
       data + "pos BIGINT, seq VARCHAR, time TIMESTAMPTZ, inherits VARCHAR, " + flags("deleted anchor")},
      {"timeline", changes +
                       ", pos BIGINT, given_seq VARCHAR, history_time TIMESTAMPTZ, changed_at TIMESTAMPTZ, " +
                       flags("is_new anchor blank time_given")},
      {"starts", "c0 INTEGER, start TIMESTAMPTZ"},
      {"faults", "arrival BIGINT, fault VARCHAR"},
      {"states", data + "id BIGINT"},
      {"periods", "c0 INTEGER, id BIGINT, valid_from TIMESTAMPTZ, valid_to TIMESTAMPTZ"},
      {"logged", data + change + flags("is_behind")},
      {"matched", "c0 INTEGER, c1 VARCHAR"},
      {"held", data + change},
  };
}

Variables variables_for(std::string_view file, const std::string& conditions) {
  const AliasedColumn key{{"id", Kind::int32}, "c0"};
  const AliasedColumn value{{"name", Kind::text}, "c1"};
  const Aliases inheriting = conditions.find("inheriting") != std::string::npos ? Aliases{value} : Aliases{};
  Variables variables{{"key", Aliases{key}},
                      {"dropped", Aliases{}},
                      {"even", Aliases{}},
                      {"unversioned", Aliases{}},
                      {"live_not_inheriting", inheriting.empty() ? Aliases{value} : Aliases{}},
                      {"now", "TIMESTAMPTZ '2030-01-01 12:00:00+00'"},
                      {"version_start", SqlFunction([](const std::string& time) { return time; })},
                      {"partition", "0"},
                      {"partitions", "1"}};
  for (const char* name :
       {"feed", "seen", "pushed", "incoming", "all_versions", "matched", "entries", "others", "keys"})
    variables[name] = name;
  for (const char* name : {"columns", "fed"}) variables[name] = Aliases{key, value};
  for (const char* name : {"values", "fed_values", "live", "versioned", "uneven"})
    variables[name] = Aliases{value};
  for (const char* name : {"inheriting", "fed_inheriting", "live_inheriting"}) variables[name] = inheriting;

  static const std::regex condition(R"((?:with|,) (?!with )(\w+)(?: = ([^,:]+))?)");
  for (std::sregex_iterator it(conditions.begin(), conditions.end(), condition), end; it != end; ++it) {
    const std::smatch& found = *it;
    found[2].matched ? variables.try_emplace(found[1], found.str(2)) : variables.try_emplace(found[1], true);
  }
  // Any other word of the file may be a flag, and is off.
  static const std::regex word(R"(\w+)");
  for (std::cregex_iterator it(file.begin(), file.end(), word), end; it != end; ++it)
    variables.try_emplace(it->str(), false);
  return variables;
}

Words sections_of(std::string_view file) {
  Words sections{""};
  static const std::regex name(R"(-- name: (\w+))");
  for (std::cregex_iterator it(file.begin(), file.end(), name), end; it != end; ++it)
    sections.push_back(it->str(1));
  return sections;
}

void fill(duck::Connection& scratch, const ExampleTable& table) {
  const auto literal = [](const std::string& word) {
    if (word == "-") return std::string("NULL");
    return duck::literal(word.find(':') != std::string::npos ? "2030-01-01 " + word + ":00" : word);
  };
  for (const Words& row : table.rows) {
    scratch.execute(std::format("INSERT INTO {} ({}) VALUES ({})", table.name, join(table.columns),
                                join(row, ", ", literal)));
  }
}

std::string sorted_text(std::vector<Words> rows) {
  std::ranges::sort(rows);
  return join(rows, " | ", [](const Words& row) { return join(row, " "); });
}

void check_result(duck::Connection& scratch, const std::string& relation, const ExampleTable& expected) {
  const std::string values = join(expected.columns, ", ", [](const std::string& column) {
    return std::format(R"(coalesce(regexp_replace({}::VARCHAR, '2030-01-01 (.{{5}}).*', '\1'), '-'))",
                       column);
  });
  INFO("in ", expected.name);
  CHECK(sorted_text(scratch.rows("SELECT " + values + " FROM " + relation)) == sorted_text(expected.rows));
}

void run_example(duck::Connection& scratch, std::string_view file) {
  Example example = example_in(file);
  REQUIRE_FALSE(example.result.empty());
  for (const auto& [name, columns] : scratch_tables()) {
    if (file.find("VIEW " + name + " ") == std::string_view::npos)
      scratch.execute(std::format("CREATE TEMP TABLE {} ({})", name, columns));
  }
  for (const ExampleTable& table : example.given) fill(scratch, table);

  const Variables variables = variables_for(file, example.conditions);
  for (const std::string& section : sections_of(file)) {
    for (const std::string& statement : render(file, section, variables)) {
      // A query is checked in its turn, and a table at the end.
      const auto expected = std::ranges::find(example.result, section, &ExampleTable::name);
      if (expected == example.result.end()) {
        const bool is_used_later = file.find("{" + section + "}") != std::string_view::npos;
        scratch.execute(is_used_later ? "CREATE OR REPLACE TEMP TABLE " + section + " AS " + statement
                                      : statement);
        continue;
      }
      check_result(scratch, "(" + statement + ")", *expected);
      example.result.erase(expected);
    }
  }
  for (const ExampleTable& table : example.result) check_result(scratch, table.name, table);
}

TEST_CASE("Each step of apply gives the result of its worked example") {
  const TestHost host;
  const Context& context = host.context;
  const auto database = std::make_shared<duck::Database>("", context);
  for (const auto& [name, file] : sql_files()) {
    SUBCASE(std::string(name).c_str()) {
      duck::Connection scratch(database, context);
      run_example(scratch, file);
    }
  }
}

// With DuckDB's join filters, a few of these tries find no version, and history would have two open ones for each key.
TEST_CASE("Each change finds its key's open version, however busy the machine is") {
  const TestHost host;
  const auto database = std::make_shared<duck::Database>("", host.context, duck::Options{{"threads", "8"}});
  const std::string pair_up = R"(CREATE OR REPLACE TEMP TABLE pairs AS
      WITH single AS (SELECT c0, max(time) AS since FROM changes GROUP BY ALL HAVING count(*) = 1),
      latest AS (
        SELECT c0, max(coalesce(valid_to, valid_from)) AS until, max(s.rowid) FILTER (valid_to IS NULL) AS version
        FROM all_versions AS s SEMI JOIN changes USING (c0) GROUP BY ALL)
      SELECT version FROM single LEFT JOIN latest USING (c0) WHERE until IS NULL OR since > until)";
  const auto count_misses = [&] {
    duck::Connection scratch(database, host.context);
    scratch.create_as("changes",
                      "SELECT (9973 * range)::INTEGER AS c0, to_timestamp(99) AS time FROM range(200)");
    scratch.create_as(
        "all_versions",
        "SELECT c0, to_timestamp(range) AS valid_from, to_timestamp(nullif(range + 1, 20)) AS valid_to "
        "FROM changes, range(20)");
    int misses = 0;
    for (int i = 0; i < 200; ++i) {
      scratch.execute(pair_up);
      misses += scratch.count("pairs WHERE version IS NOT NULL") != 200 ? 1 : 0;
    }
    return misses;
  };
  std::array<std::future<int>, 3> tries;
  for (auto& one : tries) one = std::async(std::launch::async, count_misses);
  for (auto& one : tries) CHECK(one.get() == 0);
}

TEST_CASE("A SQL file's lists, conditions and sections are filled in") {
  const Variables variables{
      {"key", Aliases{{{"id", Kind::int32}, "c0"}, {{"x", Kind::float64}, "c2"}}},
      {"none", Aliases{}},
      {"yes", true},
      {"no", false},
      {"day", SqlFunction([](const std::string& time) { return "date(" + time + ")"; })}};
  const auto sql = [&](std::string_view text, std::string_view section = "") {
    return join(render(text, section, variables), "; ");
  };
  CHECK(sql("{key}, {none},{key: s.@ AS old_@}") == "c0, c2, s.c0 AS old_c0, s.c2 AS old_c2");
  CHECK(sql("{all key: a.@ = b.@} {all none: @} {any none: @}") ==
        "(a.c0 = b.c0 AND a.c2 = b.c2) true false");
  CHECK(sql("{any key: @differs(a, b)}").find("CAST(a.c2 AS text)") != std::string::npos);
  CHECK(sql("{day: max({key})} {no}") == "date(max(c0, c2)) false");
  CHECK(sql("--\na -- #if yes, not no\nb -- #if none\nc; -- a remark\nd") == "a c; d");
  CHECK(sql("-- #if no\n-- #if unknown\na\n-- #else\nb\n-- #end\n-- #else\nc\n-- #end") == "c");
  CHECK(sql("a\n-- name: one\nb\n-- name: two\nc", "one") == "b");
  CHECK_THROWS_WITH(sql("{unknown}"), "apply's SQL has no variable 'unknown'");
}

TEST_CASE("Users' text stays text in a SQL file") {
  const Variables variables{{"key", Aliases{{{"it's {key}; @name -- #end", Kind::text}, "c0"}}},
                            {"scope", "'{key} @;'"}};
  CHECK(render("{key: @name = {scope}}", "", variables) ==
        Words{"'it''s {key}; @name -- #end' = '{key} @;'"});
}

}  // namespace
}  // namespace weir::apply
