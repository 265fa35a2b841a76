// A pipeline's state as an Iceberg table of its own, since a catalog's commit is the one atomic step that
// every lake has.
#pragma once

#include "plugins/iceberg/draft.hpp"
#include "plugins/iceberg/edit.hpp"
#include "plugins/iceberg/upkeep.hpp"
#include "plugins/lib/columns/own_rows.hpp"
#include "plugins/lib/commit_log/change_sets.hpp"
#include "plugins/lib/state_tables/head_table.hpp"

namespace weir::iceberg {

class StateTable : public files::StateHome {
 public:
  StateTable(Lake& lake, const std::string& schema)
      : lake_(lake), name_(schema, state_prefix + plain_name(lake.context.pipeline())) {}

  std::string place() const override { return "the table " + name_.full_name(); }

  std::optional<std::string> read_head() override {
    const auto before = std::exchange(table_, lake_.catalog->load(name_));
    if (!table_ || table_->snapshot() == nullptr) return head_ = std::nullopt;
    if (head_ && before && before->snapshot_id() == table_->snapshot_id()) return head_;
    head_.reset();
    return head_ = read("head", "");
  }

  std::optional<std::string> read_base(const std::string& id) override { return read("base", id); }

  bool swap(const std::string& head, const std::optional<Base>& base) override {
    Table table = name_;
    table.options = R"({"mode":"copy-on-write"})";
    Draft draft(lake_, name_, table_);
    draft.prepare(table, head_table::columns());
    if (!table_) {
      // Another may have made it first, and committed.
      read_head();
      if (!table_ || head_) return false;
    }
    const auto write = [&](const std::string& part, const std::string& id, const std::string& document) {
      draft.write(WEIR_WRITE_UPSERT, head_table::columns(), head_table::row(part, id, document));
      draft.finish_files();
    };
    write("head", "", head);
    if (base) write("base", base->id, base->text);

    const Json change = draft.change();
    std::optional<Metadata> committed;
    try {
      committed = Edit(lake_, *table_, change).revision().commit();
    } catch (const Error& error) {
      // The caller reads the head again, and so finds out.
      if (error.status() != WEIR_RETRY || ++unknown_outcomes_ > 2) throw;
      return false;
    }
    unknown_outcomes_ = 0;
    if (!committed) {
      draft.discard();
      return false;
    }
    table_ = committed;
    head_ = head;
    try {
      expire_snapshots(lake_, name_, *table_, {.snapshots = 8}, Effort::as_needed);
    } catch (const Error& error) {
      lake_.context.verbose("old snapshots of " + name_.full_name() + " stay for now: " + error.what());
    }
    return true;
  }

 private:
  std::optional<std::string> read(const std::string& part, const std::string& id) {
    std::optional<std::string> document;
    LiveRows(lake_, *table_).scan(head_table::columns(), match_text("part", part), [&](const Batch& rows) {
      if (rows.rows > 0 && rows[1].bytes(0) == id) document = rows[2].text(0);
    });
    return document;
  }

  Lake& lake_;
  Table name_;
  std::optional<Metadata> table_;
  std::optional<std::string> head_;  // Of `table_`.
  int unknown_outcomes_ = 0;
};

}  // namespace weir::iceberg
