// A pipeline's state, in a table of its own. The head's id is its version, by which a swap is guarded.
#pragma once

#include <format>

#include "plugins/lib/commit_log/change_sets.hpp"
#include "plugins/lib/iceberg/metadata.hpp"
#include "plugins/lib/state_tables/head_table.hpp"
#include "plugins/trino/staging_area.hpp"
#include "plugins/trino/types.hpp"

namespace weir::trino {

class StateTable : public files::StateHome {
 public:
  StateTable(StagingArea& staging, const std::string& schema)
      : staging_(staging),
        cluster_(staging.cluster()),
        name_(cluster_.name_of(schema,
                               "_weir_state_trino_" + iceberg::plain_name(cluster_.context().pipeline()))) {}

  std::string place() const override { return "the table " + name_; }

  std::optional<std::string> read_head() override try {
    version_ = 0;
    const auto found = cluster_.rows("SELECT id, document FROM " + name_ + " WHERE part = 'head'");
    exists_ = true;
    if (found.empty()) return std::nullopt;
    version_ = parse_number<int64_t>(found[0][0]).value_or(0);
    return found[0][1];
  } catch (const Error& error) {
    if (!is_missing_table(error)) throw;
    exists_ = false;
    return std::nullopt;
  }

  std::optional<std::string> read_base(const std::string& id) override {
    const auto found = cluster_.rows(
        std::format("SELECT document FROM {} WHERE part = 'base' AND id = {}", name_, literal(id)));
    return found.empty() ? std::nullopt : std::optional(found[0][0]);
  }

  // Of two merges that overlap in time, Iceberg lets only one commit.
  bool swap(const std::string& head, const std::optional<Base>& base) override {
    if (!exists_)
      cluster_.run("CREATE TABLE IF NOT EXISTS " + name_ + " (part varchar, id varchar, document varchar)");
    InputRows rows(staging_, head_table::columns());
    rows.add(head_table::row("head", std::to_string(version_ + 1), head));
    if (base) rows.add(head_table::row("base", base->id, base->text));
    try {
      const std::string merge = std::format(
          "MERGE INTO {0} AS t USING (SELECT * FROM {1} "
          "WHERE coalesce((SELECT max(id) FROM {0} WHERE part = 'head'), '0') = '{2}') AS s ON part = c0 "
          "WHEN MATCHED THEN UPDATE SET id = c1, document = c2 "
          "WHEN NOT MATCHED THEN INSERT VALUES (c0, c1, c2)",
          name_, rows.sql(), version_);
      if (cluster_.run(merge).changed == 0) return false;
    } catch (const Error& error) {
      if (!failed_with(error, "ICEBERG_COMMIT_ERROR")) throw;
      return false;
    }
    // Each swap leaves two more files to read.
    if (++version_ % 16 == 0) tidy();
    return true;
  }

 private:
  void tidy() try {
    for (const char* chore : {"optimize", "expire_snapshots"})
      cluster_.run("ALTER TABLE " + name_ + " EXECUTE " + chore);
  } catch (const Error& error) {
    cluster_.context().verbose(place() + " is not tidied for now: " + error.what());
  }

  StagingArea& staging_;
  Cluster& cluster_;
  std::string name_;
  bool exists_ = false;
  int64_t version_ = 0;  // Of the head that was last read.
};

}  // namespace weir::trino
