// One table's files, in the order in which they count.
#pragma once

#include "plugins/replicate/feed_writer.hpp"
#include "plugins/replicate/full_load.hpp"

namespace weir::replicate {

// By Position::step: the files that may go once that checkpoint is committed.
using Disposals = std::map<int64_t, std::vector<files::File>>;

class TableFeed {
 public:
  TableFeed(const Folders& folders, const Settings& settings, const Selection& wanted, Context context);

  // The newest that are known; none if no file is complete yet.
  Schema columns() const;
  void read_changes(const Output& out, Disposals& disposals);
  // The rows of the newest full load, as a plain load.
  void read_last_load(const Output& out) const;
  bool has_change_files() const { return !changes_.empty(); }

 private:
  class Reading;

  bool may_be_a_rename(const Description& description, const Delivery& delivery, const Schema& before) const;

  const Folders& folders_;
  const Settings& settings_;
  const Selection& wanted_;
  Context context_;
  Position position_;
  std::vector<Delivery> loads_;
  std::vector<Delivery> changes_;
  std::optional<Description> newest_load_;
  std::optional<Description> newest_change_;
  TableShape shape_;
};

}  // namespace weir::replicate
