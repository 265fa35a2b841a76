#include "plugins/trino/statement.hpp"

#include <format>
#include <random>
#include <thread>

#include "plugins/trino/reading.hpp"
#include "plugins/trino/types.hpp"

namespace weir::trino {
namespace {

// Nothing if it would change nothing.
std::optional<Counts> count_changes(Cluster& cluster, const Statement& statement) {
  if (statement.counting.empty()) return Counts{.inserted = statement.rows};
  const auto row = cluster.rows(statement.counting).at(0);
  const Counts counts{std::stoll(row.at(0)), std::stoll(row.at(1)), std::stoll(row.at(2))};
  return counts.inserted + counts.updated + counts.deleted > 0 ? std::optional(counts) : std::nullopt;
}

// Control tables have other writers, and any table may be being optimized.
template <class Attempt>
void despite_conflicts(const Attempt& attempt) {
  constexpr int most_attempts = 20;
  for (int number = 1; number <= most_attempts; ++number) {
    try {
      if (attempt()) return;
    } catch (const Error& error) {
      if (!failed_with(error, "ICEBERG_COMMIT_ERROR") || number == most_attempts) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(std::random_device()() % 1000));
    }
  }
  throw retry_error("other runs keep trying the same statement");
}

class Attempts {
 public:
  Attempts(StagingArea& staging, const Json& change, const Statement& statement)
      : staging_(staging),
        cluster_(staging.cluster()),
        statement_(statement),
        stage_(change.at("stage")),
        snapshots_(
            cluster_.name_of(change.at("schema"), change.at("name").get<std::string>() + "$snapshots")) {}

  Counts run() try {
    if (staging_.is_in_use_here(stage_) || is_open()) despite_conflicts([&] { return attempt(); });
    return counts_;
  } catch (const Error& error) {
    // Another run may have finished it meanwhile.
    if (error.status() == WEIR_CANCELLED || is_open()) throw;
    return counts_;
  }

 private:
  bool is_open() { return find_columns(cluster_, staging_.table_of(stage_)).has_value(); }
  std::string next_record() const {
    return std::format("{}/attempt-{}.json", staging_.folder_of(stage_), earlier_.size());
  }

  std::string their_snapshots() const {
    return std::format("SELECT 1 FROM {} WHERE element_at(summary, 'trino_query_id') IN ({})", snapshots_,
                       join(earlier_, ", ", [](const Query& query) { return literal(query.id); }));
  }

  bool one_has_committed() try {
    return !cluster_.rows(their_snapshots()).empty();
  } catch (const Error& error) {
    if (!is_missing_table(error)) throw;
    return false;
  }

  // False if another run's attempt came first.
  bool attempt() {
    while (const auto record = staging_.store().get(next_record())) {
      const Json query = Json::parse(record->text);
      earlier_.push_back({query.at("id"), query.at("next")});
    }
    if (!earlier_.empty()) {
      cluster_.await(earlier_.back(), [&] { return one_has_committed(); });
      if (one_has_committed()) return true;
    }
    const auto counts = count_changes(cluster_, statement_);
    if (!counts) return true;
    counts_ = *counts;
    // An attempt that was given up for failed may still commit.
    const std::string text =
        earlier_.empty() ? statement_.text() : statement_.text("NOT EXISTS (" + their_snapshots() + ")");
    const Query query = cluster_.submit(text);
    if (!staging_.store().swap(next_record(), std::nullopt,
                               Json{{"id", query.id}, {"next", query.next}}.dump()))
      return false;
    cluster_.context().timed(text, [&] { cluster_.follow(query); });
    return true;
  }

  StagingArea& staging_;
  Cluster& cluster_;
  const Statement& statement_;
  std::string stage_;
  std::string snapshots_;
  std::vector<Query> earlier_;
  Counts counts_;
};

}  // namespace

Json change_of(const Table& table, const Statement& statement, const std::string& stage) {
  return {{"schema", table.schema_name},
          {"name", table.name},
          {"stage", stage},
          {"statement", statement.pieces},
          {"counting", statement.counting},
          {"rows", statement.rows}};
}

Json removal_of(const std::string& stage) { return change_of({"", stage}, {}, stage); }

Counts apply_change(StagingArea& staging, const Json& change) {
  const Statement statement{text_list(change, "statement"), change.at("counting"), change.at("rows")};
  const std::string stage = change.at("stage");
  if (stage.empty()) return run_unrecorded(staging.cluster(), statement);
  const Counts counts = statement.pieces.empty() ? Counts() : Attempts(staging, change, statement).run();
  staging.remove(stage);
  return counts;
}

Counts run_unrecorded(Cluster& cluster, const Statement& statement) {
  const auto counts = count_changes(cluster, statement);
  if (counts) despite_conflicts([&] { return (cluster.run(statement.text()), true); });
  return counts.value_or(Counts());
}

}  // namespace weir::trino
