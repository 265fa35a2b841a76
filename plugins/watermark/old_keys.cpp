#include "plugins/watermark/old_keys.hpp"

#include <format>
#include <weir/builder.hpp>

#include "plugins/lib/columns/narrowing.hpp"

namespace weir::watermark {

OldKeys::OldKeys(duck::Scratch& scratch, Schema feed)
    : scratch_(scratch), feed_(std::move(feed)), noted_(feed_.where([](const Column& column) {
        return column.key > 0 || column.name == WEIR_COLUMN_SEQUENCE || column.name == WEIR_COLUMN_TIME;
      })) {}

void OldKeys::note(const Batch& rows, const std::vector<bool>& is_image) {
  if (!rows_) {
    Schema columns = numbered(noted_);
    columns.emplace_back("is_image", Kind::boolean);
    rows_.emplace(duck::fill(*scratch_, "noted_keys", columns));
  }
  ColumnBuilder marks(Kind::boolean);
  for (const bool mark : is_image) marks.append_boolean(mark);
  has_images_ = has_images_ || std::ranges::count(is_image, true) > 0;
  Batch noted = rows.select(feed_.indexes_of(noted_.names()));
  noted.columns.push_back(marks.finish());
  rows_->add(cut_loose(noted, rows.byte_size()));
}

void OldKeys::visit(const BatchVisitor& visit) {
  if (!has_images_) return;
  rows_->finish();
  const Schema columns = numbered(noted_);
  const std::string& sequence = columns[noted_.index_of(WEIR_COLUMN_SEQUENCE)].name;
  // An image stands for a delete only if its update was read, and no row of its sequence has its key.
  const std::string images = std::format(
      "WITH later AS (FROM noted_keys WHERE NOT is_image) SELECT * EXCLUDE (is_image) FROM noted_keys "
      "SEMI JOIN later USING ({0}) ANTI JOIN later USING ({0}, {1}) WHERE is_image AND {2}",
      sequence, duck::name_list(columns.key()),
      join(columns.key(), " AND ", [](const Column& column) { return column.name + " IS NOT NULL"; }));
  scratch_->query(images, noted_, [&](const Batch& found) {
    Batch deletes{found.rows, {}};
    for (const Column& column : feed_) {
      const auto mark = column.name == WEIR_COLUMN_OPERATION ? std::optional("D") : std::nullopt;
      const auto place = noted_.find(column.name);
      deletes.columns.push_back(place ? found[*place] : repeated(column.type, mark, found.rows));
    }
    visit(deletes);
  });
}

}  // namespace weir::watermark
