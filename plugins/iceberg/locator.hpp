// Finds the stored rows that deletes and upserts do away with.
#pragma once

#include "plugins/iceberg/live_rows.hpp"

namespace weir::iceberg {

class Locator {
 public:
  Locator(Lake& lake, const Metadata& table, LiveRows& rows) : lake_(lake), table_(table), rows_(rows) {}

  // The files hold the values to match, in `columns`.
  void find_deleted(const std::vector<ContentFile>& files, const Schema& columns);
  // The files hold whole rows. If they are all stored just so already, it marks nothing and returns false.
  bool find_replaced(const std::vector<ContentFile>& files, const Schema& columns);

  const Counts& counts() const { return counts_; }
  // By path.
  const std::map<std::string, Marks>& marks() const { return marks_; }

 private:
  // In parts that fit in memory.
  void each_part(const std::vector<ContentFile>& files, const Schema& columns, const BatchVisitor& visit);
  // Marks those that are not marked yet, and returns them.
  Matches mark(const ContentFile& file, Matches matches);
  size_t count_equal(const DataReader& reader, int group, Matches matches, const Schema& columns,
                     const Batch& fresh);

  Lake& lake_;
  const Metadata& table_;
  LiveRows& rows_;
  Counts counts_;
  std::map<std::string, Marks> marks_;
  std::vector<size_t> telling_;  // The columns outside the key, those that tell rows apart best first.
};

}  // namespace weir::iceberg
