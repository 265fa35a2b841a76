// For each key that a commit touches: what is stored and what is new, in the one order that counts.
#pragma once

#include "plugins/apply/spool.hpp"
#include "plugins/apply/tables.hpp"

namespace weir::apply {

// It works from these scratch tables:
//   changes    see Spool::make_changes
//   stored     the main table's rows, with `deleted_at`
//   spans      the history's rows, with `valid_from`, `valid_to`, the key's `next_from`, and their `place`
//   journal    the journal's rows; see journal_columns
//
// and makes `entries`, which has the columns of `changes`, and:
//   pos        the order within the key, which may have gaps
//   fresh      it came in this commit
//   anchor     it stands for a stored row or version, from before the journal knew the key
//   blank      its values are unknown
//   own_seq    as the feed gave it; `seq` has a NULL replaced by the key's highest so far
//   time       never NULL. `timed` says whether the feed gave it, and `due` is when history takes it
//
// With history it also makes `starts`: the time before which a key's versions owe nothing to its entries.
class Timeline {
 public:
  Timeline(Workshop& shop, Tables& tables, const Spool& spool);

  // From `changes` alone.
  void build_from_changes(const Output& out);
  // On top of what is stored. `uses_journal` is false when the journal is being reset.
  void build(const Output& out, bool uses_journal, bool history_is_empty);

  // SQL, over `entries`, for whether an entry leaves any value as it was.
  std::string is_partial() const;
  const Schema& inheriting() const { return inheriting_; }

 private:
  std::string fresh_entries(bool history_is_empty) const;
  std::string anchors(bool uses_journal) const;
  std::string journal_entries() const;
  std::string flags(const std::string& inherits) const;
  void order(const std::string& all, const Output& out);
  void find_starts();
  void truncate_backdated();
  void drop_repeats();

  Workshop& shop_;
  Tables& tables_;
  const Layout& layout_;
  const Spool& spool_;
  Schema inheriting_;
  std::string key_;
  std::string data_;
};

// Gives each partial entry the values of the entries before it, and rejects those that find none.
void fold_partial_rows(Workshop& shop, const Layout& layout, const Schema& inheriting, bool has_moves,
                       const Output& out);

}  // namespace weir::apply
