#include "plugins/iceberg/live_rows.hpp"

#include <weir/builder.hpp>

namespace weir::iceberg {
namespace {

bool is_marked(const Marks& marks, size_t position) { return position < marks.size() && marks[position]; }

}  // namespace

Schema position_delete_columns() {
  Schema columns{{"file_path", Kind::text}, {"pos", Kind::int64}};
  set_id(columns[0], 2147483546);
  set_id(columns[1], 2147483545);
  for (Column& column : columns) column.metadata[files::required_mark] = "true";
  return columns;
}

LiveRows::LiveRows(Lake& lake, Metadata table) : lake_(lake), table_(std::move(table)) {
  for (ContentFile& file : lake.live_files(table_))
    (file.content() == Content::data ? data_ : deletes_).push_back(std::move(file));
  for (const ContentFile& file : data_) by_path_[file.path()] = &file;
  for (const ContentFile& file : deletes_) {
    if (file.content() == Content::position_deletes) unread_[file.partition(table_)].push_back(&file);
  }
}

void LiveRows::load_positions(const ContentFile& deletes) {
  DataReader(lake_, table_, deletes).read_all(position_delete_columns(), [&](const Batch& batch, size_t) {
    Marks* marks = nullptr;
    for (size_t row = 0; row < batch.rows; ++row) {
      if (row == 0 || batch[0].bytes(row) != batch[0].bytes(row - 1)) {
        const auto found = by_path_.find(batch[0].bytes(row));
        marks = found != by_path_.end() && found->second->sequence <= deletes.sequence
                    ? &deleted_[found->first]
                    : nullptr;
        if (marks != nullptr) marks->resize(static_cast<size_t>(found->second->rows()));
      }
      if (marks != nullptr && batch[1].value<size_t>(row) < marks->size())
        (*marks)[batch[1].value<size_t>(row)] = true;
    }
  });
}

// Weir writes no such deletes, but a table that it adopts may have them.
void LiveRows::mark_equal_rows(const ContentFile& file, const ContentFile& deletes) {
  const Schema all = table_.columns();
  Schema columns;
  for (const Json& id : deletes.record->at("equality_ids")) {
    if (find_by_id(all, id) == nullptr)
      throw config_error(deletes.path() +
                         " deletes by a column that the table no longer has; compact the table first");
    columns.push_back(*find_by_id(all, id));
  }
  std::vector<Batch> rows;
  DataReader(lake_, table_, deletes).read_all(columns, [&](const Batch& batch, size_t) {
    rows.push_back(batch);
  });
  const files::RowSet gone(rows);
  Marks& marks = deleted_[file.path()];
  marks.resize(static_cast<size_t>(file.rows()));
  DataReader(lake_, table_, file).read_all(columns, [&](const Batch& batch, size_t first) {
    gone.find(batch, [&](size_t row, size_t) { marks[first + row] = true; });
  });
}

const Marks& LiveRows::deleted(const ContentFile& file) {
  if (!settled_.insert(file.path()).second) return deleted_[file.path()];
  for (const ContentFile* deletes : std::exchange(unread_[file.partition(table_)], {}))
    load_positions(*deletes);
  for (const ContentFile& deletes : deletes_) {
    if (deletes.content() == Content::equality_deletes && deletes.sequence > file.sequence &&
        (deletes.record->at("partition").empty() || deletes.partition(table_) == file.partition(table_)))
      mark_equal_rows(file, deletes);
  }
  return deleted_[file.path()];
}

void LiveRows::read(const ContentFile& file, const Schema& columns, const BatchVisitor& visit,
                    const Marks& marks) {
  const Marks& gone = deleted(file);
  DataReader(lake_, table_, file).read_all(columns, [&](const Batch& batch, size_t first) {
    visit(filter(
        batch, [&](size_t row) { return !is_marked(gone, first + row) && !is_marked(marks, first + row); }));
  });
}

void LiveRows::scan(const Schema& columns, const std::optional<Match>& match, const BatchVisitor& visit) {
  const Schema all = table_.columns();
  const Schema wanted = all.select(columns.names());
  if (!match) {
    for (const ContentFile& file : data_) read(file, wanted, visit);
    return;
  }
  const Sought sought{all.select(match->columns.names()), files::RowSet({match->rows})};
  // The other columns are read only where a row is found.
  find(sought, [&](const ContentFile&, const DataReader& reader, int group, const Matches& matches) {
    auto next = matches.begin();
    reader.read(group, wanted, [&](const Batch& batch, size_t first) {
      std::vector<size_t> rows;
      for (; next != matches.end() && next->first < first + batch.rows; ++next)
        rows.push_back(next->first - first);
      visit(take(batch, rows));
    });
  });
}

void LiveRows::find(const Sought& sought, const MatchVisitor& visit) {
  for (const ContentFile& file : data_) {
    if (!sought.may_be_in(file)) continue;
    const DataReader reader(lake_, table_, file);
    for (int group = 0; group < reader.groups(); ++group) {
      if (!reader.may_have(group, sought)) continue;
      Matches matches;
      reader.read(group, sought.columns, [&](const Batch& batch, size_t first) {
        sought.rows.find(batch,
                         [&](size_t row, size_t number) { matches.emplace_back(first + row, number); });
      });
      if (matches.empty()) continue;
      std::erase_if(matches,
                    [&gone = deleted(file)](const auto& match) { return is_marked(gone, match.first); });
      if (!matches.empty()) visit(file, reader, group, std::move(matches));
    }
  }
}

}  // namespace weir::iceberg
