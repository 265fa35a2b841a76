// One commit's feed, held in the scratch database until its checkpoint.
#pragma once

#include <list>

#include "plugins/apply/layout.hpp"
#include "plugins/lib/scratch/conform.hpp"

namespace weir::apply {

inline constexpr const char* arrival_column = "_weir_arrival";

// Rows and the edges of snapshots are numbered as they arrive.
struct Snapshot {
  int64_t begin = 0;
  int64_t end = 0;
  int64_t as_of = 0;
  std::string scope_column;
  std::string scope_value;
  bool is_stored = false;     // See WEIR_SNAPSHOT_STORED.
  bool lists_unseen = false;  // See WEIR_SNAPSHOT_LISTS_UNSEEN.
  bool has_unknown_reject = false;
};

class Spool {
 public:
  Spool(DatasetContext& dataset, const Layout& layout) : dataset_(dataset), layout_(layout) {}

  // After the layout has taken it in.
  void set_schema(const Schema& feed, uint32_t flags);
  void add(const Batch& batch);
  // Some of the commit's first `count` rows, which have been elsewhere and bring their own `arrival_column`.
  void add_returned(const Schema& columns, const Batch& batch, int64_t count);
  void begin_snapshot(const Event& event);
  void end_snapshot();
  // Into `unseen_keys`, which is whole once the snapshot has ended.
  void add_unseen(const Schema& stored_key, const Batch& keys);
  void note_rejected(const Rejection& rejection);
  // The keys of this scratch table count as shown at the start of the commit, though no row of theirs is
  // taken.
  void keep_stored_rows_of(std::string table) { kept_.push_back(std::move(table)); }
  // The same, and they count as marked unchanged.
  void note_unchanged(std::string table) { left_out_ = std::move(table); }
  void reset();

  bool empty() const { return arrivals_ == 0; }
  int64_t arrivals() const { return arrivals_; }
  const std::vector<Snapshot>& snapshots() const { return snapshots_; }
  // Whether no row came before a snapshot.
  bool snapshots_come_first() const { return snapshots_.empty() || snapshots_.back().begin == 0; }
  bool has_stored_snapshot() const { return std::ranges::any_of(snapshots_, &Snapshot::is_stored); }
  bool lists_unseen() const { return std::ranges::any_of(snapshots_, &Snapshot::lists_unseen); }
  // Whether a rejected row may stand for any of the stored ones.
  bool has_unknown_reject() const;
  bool has_unchanged_rows() const { return !unchanged_.empty(); }
  // Whether a schema of this run had that change column, or one that starts so.
  bool had(std::string_view change_column) const;
  // Whether a row may leave that column as it was.
  bool inherits(const Column& column) const;

  // A query of the rows, for collect_changes.sql.
  std::string feed();
  void drop_feed();
  // A query of the keys that the feed showed, also those of rejected rows. It has their `arrival`, and says
  // which were marked `unchanged`.
  std::string seen();

 private:
  // The rows that came in one schema.
  struct Part {
    std::string table;
    int schema_number;
    std::unique_ptr<duck::Appender> rows;
    std::map<std::string, Column> columns;  // The table's, by role.
  };

  duck::Appender& rows_for(std::list<Part>& parts, const Schema& columns, int schema_number);
  duck::Appender& unseen_keys();
  Column as_spooled(const std::string& role, Column given) const;
  // Gives its columns the types that they are now spooled as.
  void respell(Part& part);
  // A column's name, with the name of a data column in it replaced by its alias.
  std::string role_of(const std::string& name) const;
  // Without a part, it gives no rows.
  std::string feed_select(const Part* part) const;

  DatasetContext& dataset_;
  const Layout& layout_;
  Schema feed_;
  std::optional<Conformer> conform_;
  int schema_number_ = 0;
  std::set<std::string> had_;
  std::list<Part> parts_;
  std::list<Part> unchanged_;
  std::list<Part> rejected_;
  std::vector<std::string> kept_;
  std::string left_out_;
  std::optional<duck::Appender> unseen_;
  std::vector<Snapshot> snapshots_;
  bool has_unknown_reject_ = false;
  int64_t arrivals_ = 0;
};

}  // namespace weir::apply
