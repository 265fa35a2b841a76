#include <doctest/doctest.h>

#include <random>
#include <set>

#include "plugins/apply/plan.hpp"
#include "plugins/apply/sql_files.hpp"
#include "plugins/lib/limits/removal_limit.hpp"

namespace weir::apply {
namespace {

std::string step_names(const Facts& facts) {
  const Plan plan = plan_commit(facts);
  return join(std::array{plan.first, plan.for_each_partition, plan.last}, " | ",
              [](const std::vector<Step>& steps) { return join(steps, " ", &Step::name); });
}

Facts ordered_merge() {
  return {.merges = true, .tables_exist = true, .is_ordered = true, .has_spooled = true};
}

Facts with_history() {
  Facts facts = ordered_merge();
  facts.has_history = facts.history_is_current = facts.feed_has_all_columns = true;
  return facts;
}

TEST_CASE("A commit with nothing spooled has no steps, unless it reloads or must start a history") {
  Facts facts = with_history();
  facts.has_spooled = false;
  CHECK(plan_commit(facts).path == Path::direct);
  SUBCASE("a reload") { facts.reload = true; }
  SUBCASE("a new history") { facts.history_is_current = false; }
  CHECK(plan_commit(facts).path == Path::timeline);
}

TEST_CASE("A plain merge does not read the stored rows") {
  CHECK(plan_commit(ordered_merge()).path == Path::last_change);
  CHECK(step_names(ordered_merge()) == "collect_changes write_last_changes |  | ");
}

TEST_CASE("An append of changes only logs them") {
  const Facts facts{.logs_in_main = true, .has_spooled = true};
  CHECK(plan_commit(facts).path == Path::log);
  CHECK(step_names(facts) == "collect_changes log_feed write_log |  | ");
}

TEST_CASE("Plain history tries the short way before it builds a timeline") {
  CHECK(step_names(with_history()) ==
        "collect_changes push_down load_stored write_pushed partition | write_next_changes select_stored "
        "build_timeline find_starts write_main find_periods write_history | ");
}

TEST_CASE("Rows go straight to the target only if nothing has to be gathered first") {
  Facts facts = with_history();
  CHECK(can_push_feed(facts));
  facts.has_pushed_feed = true;
  CHECK(step_names(facts).starts_with("push_down collect_changes load_stored write_pushed"));
  SUBCASE("a snapshot") { facts.has_snapshots = true; }
  SUBCASE("rows in no order") { facts.is_ordered = false; }
  SUBCASE("dated history") { facts.dated = true; }
  CHECK_FALSE(can_push_feed(facts));
}

TEST_CASE("Partial rows take their values before a truncation, and otherwise after repeats are dropped") {
  Facts facts = with_history();
  facts.has_partial_rows = facts.has_journal = true;
  CHECK(step_names(facts).find("drop_redelivered reject_late_partial_rows inherit_values write_main") !=
        std::string::npos);
  facts.truncates_backdated = true;
  CHECK(step_names(facts).find("inherit_values truncate_backdated drop_redelivered write_main") !=
        std::string::npos);
}

TEST_CASE("A reload settles the feed alone, and is checked before its changes are logged") {
  Facts facts = ordered_merge();
  facts.reload = facts.has_change_table = true;
  CHECK(step_names(facts) ==
        "collect_changes snapshot_deletes load_stored drop_stored_repeats partition | select_stored "
        "build_timeline log_changes "
        "net_reload reload_deletes build_timeline log_changes write_main | check_reload write_log");
}

TEST_CASE("The check of a reload refuses more deletes than max_deletes allows") {
  const RemovalLimit limit(
      Json::parse(R"({"max_deletes": {"share": 0.29}, "run": {"force": false, "may_be_archive": false}})"));
  CHECK_NOTHROW(limit.check(29, 100));
  CHECK_THROWS_WITH(limit.check(30, 100), doctest::Contains("would remove 30 of 100 rows"));
}

TEST_CASE("Rows pass straight through only if their keys are distinct and nothing stored matters") {
  Facts facts{.merges = true, .tables_exist = true, .unique_keys = true};
  CHECK(can_merge_directly(facts));
  SUBCASE("repeated keys") { facts.unique_keys = false; }
  SUBCASE("soft deletes") { facts.soft_deletes = true; }
  SUBCASE("a snapshot") { facts.has_snapshots = true; }
  SUBCASE("changes of key") { facts.has_old_keys = true; }
  CHECK_FALSE(can_merge_directly(facts));
}

TEST_CASE("Rows wait in memory only if a key's last row is all that counts") {
  Facts facts{.merges = true};
  CHECK(can_merge_in_memory(facts));
  SUBCASE("ignored deletes") { facts.ignores_deletes = true; }
  SUBCASE("history") { facts.has_history = true; }
  SUBCASE("earlier rows were spooled") { facts.has_spooled = true; }
  CHECK_FALSE(can_merge_in_memory(facts));
}

TEST_CASE("Each step has a SQL file, and each file belongs to a step") {
  // Two steps share the first, and the second runs before any row is read.
  std::set<std::string_view> names{"reject_faults", "check_new_key"};
  std::mt19937 random(20300131);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 2000; ++i) {
    std::array<bool, sizeof(Facts)> flags{};
    for (bool& flag : flags) flag = random() % 3 == 0;
    const Plan plan = plan_commit(i == 0 ? with_history() : std::bit_cast<Facts>(flags));
    for (const auto& steps : {plan.first, plan.for_each_partition, plan.last}) {
      for (const Step& step : steps) names.insert(step.name);
    }
  }
  names.erase("check_reload");
  names.erase("save_keys");
  names.erase("write_pushed");
  CHECK(join(names) == join(sql_files(), ", ", [](const auto& file) { return file.first; }));
}

}  // namespace
}  // namespace weir::apply
