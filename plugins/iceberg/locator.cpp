#include "plugins/iceberg/locator.hpp"

#include <weir/builder.hpp>

namespace weir::iceberg {
namespace {

bool same_value(const Array& a, size_t a_row, const Array& b, size_t b_row) {
  if (a.is_null(a_row) || b.is_null(b_row)) return a.is_null(a_row) == b.is_null(b_row);
  if (a.type().is_nested()) return a.text(a_row) == b.text(b_row);
  return a.type() == Kind::boolean ? a.boolean(a_row) == b.boolean(b_row) : a.bytes(a_row) == b.bytes(b_row);
}

}  // namespace

void Locator::each_part(const std::vector<ContentFile>& files, const Schema& columns,
                        const BatchVisitor& visit) {
  constexpr size_t bytes_per_key = 150;
  const auto most_bytes = static_cast<size_t>(lake_.context.own_memory_bytes() / 3);
  BatchBuilder part(columns);
  for (const ContentFile& file : files) {
    DataReader(lake_, table_, file).read_all(columns, [&](const Batch& batch, size_t) {
      part.append_batch(batch);
      if (part.byte_size() + (part.rows() * bytes_per_key) >= most_bytes) visit(part.finish());
    });
  }
  if (part.rows() > 0) visit(part.finish());
}

Matches Locator::mark(const ContentFile& file, Matches matches) {
  Marks& marks = marks_[file.path()];
  marks.resize(static_cast<size_t>(file.rows()));
  std::erase_if(matches, [&](const auto& match) { return static_cast<bool>(marks[match.first]); });
  for (const auto& match : matches) marks[match.first] = true;
  return matches;
}

void Locator::find_deleted(const std::vector<ContentFile>& files, const Schema& columns) {
  each_part(files, columns, [&](const Batch& part) {
    rows_.find({columns, files::RowSet({part})},
               [&](const ContentFile& file, const DataReader&, int, Matches found) {
                 counts_.deleted += std::ssize(mark(file, std::move(found)));
               });
  });
}

// A column at a time, until every row has shown a difference. That is mostly so after the first.
size_t Locator::count_equal(const DataReader& reader, int group, Matches matches, const Schema& columns,
                            const Batch& fresh) {
  for (auto column = telling_.begin(); column != telling_.end() && !matches.empty(); ++column) {
    Matches equal;
    auto next = matches.begin();
    reader.read(group, {columns[*column]}, [&](const Batch& batch, size_t first) {
      for (; next != matches.end() && next->first < first + batch.rows; ++next) {
        if (same_value(batch[0], next->first - first, fresh[*column], next->second)) equal.push_back(*next);
      }
    });
    if (equal.size() * 2 < matches.size()) std::rotate(telling_.begin(), column, column + 1);
    matches = std::move(equal);
  }
  return matches.size();
}

bool Locator::find_replaced(const std::vector<ContentFile>& files, const Schema& columns) {
  telling_.clear();
  for (size_t i = columns.size(); i-- > 0;) {
    if (columns[i].key == 0) telling_.push_back(i);
  }
  std::ranges::stable_partition(telling_, [&](size_t i) {
    return columns[i].type == Kind::timestamp || columns[i].type == Kind::instant;
  });

  const auto marks_before = marks_;
  Counts counts;
  bool finds_doubles = false;
  each_part(files, columns, [&](const Batch& part) {
    std::vector<bool> is_stored(part.rows);
    const Sought sought{columns.key(),
                        files::RowSet({part.select(columns.indexes_of(columns.key().names()))})};
    rows_.find(sought, [&](const ContentFile& file, const DataReader& reader, int group, Matches found) {
      const Matches matches = mark(file, std::move(found));
      for (const auto& match : matches) {
        finds_doubles = finds_doubles || is_stored[match.second];
        is_stored[match.second] = true;
      }
      counts.updated +=
          static_cast<int64_t>(matches.size() - count_equal(reader, group, matches, columns, part));
    });
    counts.inserted += std::ranges::count(is_stored, false);
  });
  counts_ += counts;
  if (counts.inserted + counts.updated > 0 || finds_doubles) return true;
  marks_ = marks_before;
  return false;
}

}  // namespace weir::iceberg
