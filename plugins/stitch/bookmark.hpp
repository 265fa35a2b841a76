// The tap's state, of which each stream's checkpoint has a copy.
#pragma once

#include "plugins/stitch/catalog.hpp"

namespace weir::stitch {

// How far a file of saved messages was read.
struct Progress {
  size_t lines = 0;
  uint64_t hash = 0;

  void add(std::string_view line);
  bool operator==(const Progress&) const = default;
};

class Bookmark {
 public:
  // The newest of the members' states, less the bookmarks of the streams that start afresh.
  Bookmark(const Read& read, const StreamCatalog& catalog);

  // As the tap printed it, or "".
  const std::string& state() const { return state_; }
  void set_state(std::string_view state);
  std::string checkpoint_of(const CatalogStream& stream, const Progress& progress) const;

  static Progress progress_in(const std::string& checkpoint);

 private:
  std::string state_;
  int64_t number_ = 0;  // Counts the changes of state, to tell the newest.
};

}  // namespace weir::stitch
