// What Replicate's control tables say of a table: DDL History's renames and truncates, and Apply Exceptions.
#pragma once

#include <set>

#include "plugins/lib/ledger/ledger.hpp"
#include "plugins/replicate/folders.hpp"

namespace weir::replicate {

// As "schema.table": its names in the target, and in the source.
using TableNames = std::set<std::string>;

struct Truncate {
  std::string sequence;
  int64_t time = 0;
  int64_t written = 0;  // When its file was, in microseconds.
};

class DdlHistory {
 public:
  DdlHistory(const Folders& folders, const Settings& settings, const TableNames& table);

  // Whether there is a history, and it has not got as far as that version.
  bool lags_behind(int64_t version) const { return is_written_ && version_ < version; }
  int64_t version() const { return version_; }
  // The columns of that version of the table, under the names that they have now.
  Schema renamed(Schema columns, int64_t version) const;
  // In the order of their sequences.
  const std::vector<Truncate>& truncates() const { return truncates_; }

 private:
  struct Alteration {
    int64_t version;
    std::map<std::string, std::string> new_names;
  };

  bool is_written_ = false;
  int64_t version_ = 0;
  std::vector<Alteration> alterations_;
  std::vector<Truncate> truncates_;
};

// Those that the ledger does not know yet, as rejected rows.
void copy_exceptions(const Folders& folders, const Settings& settings, const TableNames& table,
                     files::Ledger& ledger, const Output& out);

}  // namespace weir::replicate
