// The watermark's checkpoint. Values are in their text forms.
#pragma once

#include <weir/event.hpp>
#include <weir/json.hpp>

#include <map>

namespace weir::watermark {

// As a source gives it; see WEIR_SELECTION_COUNTED.
RowCount row_count_in(const Json& facts);

struct Position {
  Position() = default;
  explicit Position(const std::string& checkpoint);
  std::string to_checkpoint() const;
  // So that the next read starts at the beginning.
  void forget_value();

  bool started = false;
  std::optional<std::string> value;
  std::string type;
  // Only a part of the first load is committed. `cap` is the greatest value from before it began.
  bool loading = false;
  std::optional<std::string> cap;
  // The columns that every row of the table has had from the start.
  std::vector<std::string> first_columns;
  // The stored hashes are those of all delivered rows from `from` on, over these columns.
  struct Window {
    std::optional<std::string> from;
    std::optional<std::string> greatest;
    std::vector<std::pair<std::string, std::string>> columns;  // Name and type.
  };
  std::optional<Window> window;

  // For late commits: the next read starts at `hold`, if that is before `value`.
  std::optional<std::string> hold;
  int64_t moved_at = 0;
  // The source's open transactions, each with the least value that it may write, if there is a least.
  std::map<std::string, std::optional<std::string>> open;

  // What the source was like, to tell whether it is still the same one.
  bool predates_checks = false;  // Release 1.0 stored it.
  std::optional<std::string> greatest;
  std::string instance;
  std::vector<std::pair<std::string, std::string>> witnesses;  // The hash of a key, and its value.
  // Why rows before the position may differ. It is kept until they have been looked at.
  std::string doubt;

  // Kept only if equal counts of the source and the table would not prove them equal.
  struct Counts {
    RowCount source;
    RowCount table;
    int64_t changes = 0;  // The rows delivered or rejected since.
  };
  std::optional<Counts> counts;
  bool drops_rows = false;     // The table is known to lack some of the source's rows, by design.
  bool may_lack_rows = false;  // Those that it lacks have not been read since the last change.
  std::string unloadable;      // A hash of the rows that differ only because they are rejected.
  int64_t keys_compared_at = 0;
};

}  // namespace weir::watermark
