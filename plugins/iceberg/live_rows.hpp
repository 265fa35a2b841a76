// The rows of a table's current snapshot: those of its data files, less what its delete files remove.
#pragma once

#include <set>

#include "plugins/iceberg/data_reader.hpp"

namespace weir::iceberg {

// By position in a data file. It is empty if none is marked.
using Marks = std::vector<bool>;

// Stored rows, in order, each by its position and the number of the row that it matches.
using Matches = std::vector<std::pair<size_t, size_t>>;
using MatchVisitor = std::function<void(const ContentFile&, const DataReader&, int group, Matches)>;

// `file_path` and `pos`.
Schema position_delete_columns();

class LiveRows {
 public:
  LiveRows(Lake& lake, Metadata table);

  const std::vector<ContentFile>& data_files() const { return data_; }
  const std::vector<ContentFile>& delete_files() const { return deletes_; }
  const Marks& deleted(const ContentFile& file);
  // Also leaves out the rows of `marks`.
  void read(const ContentFile& file, const Schema& columns, const BatchVisitor& visit,
            const Marks& marks = {});
  void scan(const Schema& columns, const std::optional<Match>& match, const BatchVisitor& visit);
  // Visits each row group that has some of the rows.
  void find(const Sought& sought, const MatchVisitor& visit);

 private:
  void load_positions(const ContentFile& deletes);
  void mark_equal_rows(const ContentFile& file, const ContentFile& deletes);

  Lake& lake_;
  Metadata table_;
  std::vector<ContentFile> data_;
  std::vector<ContentFile> deletes_;
  std::map<std::string, const ContentFile*, std::less<>> by_path_;
  std::map<std::string, std::vector<const ContentFile*>> unread_;  // Position deletes, by partition.
  std::set<std::string> settled_;
  std::map<std::string, Marks> deleted_;
};

}  // namespace weir::iceberg
