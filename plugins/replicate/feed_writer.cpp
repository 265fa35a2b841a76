#include "plugins/replicate/feed_writer.hpp"

#include <format>

namespace weir::replicate {
namespace {

std::optional<std::string_view> text_of(const files::Cell& cell) {
  return cell.form == files::Cell::Form::null ? std::nullopt : std::optional(cell.text);
}

std::string_view without_0x(std::string_view hex) {
  return hex.starts_with("0x") || hex.starts_with("0X") ? hex.substr(2) : hex;
}

}  // namespace

Change change_of(const files::Record& record, const FileShape& shape, const std::string& file_name) {
  const auto header = [&](const std::optional<size_t>& place) {
    return place ? record.cells[*place].text : std::string_view();
  };
  const std::string_view word = header(shape.operation);
  const std::string_view letter =
      header(shape.letter).empty() || word == "TRUNCATE" ? word.substr(0, 1) : header(shape.letter);
  if (letter.size() != 1 || std::string_view("IUDBT").find(letter) == std::string_view::npos)
    throw data_error(std::format("{}, line {}: {} is not an operation; check 'prefix'", file_name,
                                 record.line, shown(letter)));
  const Change change{letter[0], header(shape.sequence), header(shape.time)};
  if (!is_utf8(change.sequence))
    throw data_error(std::format("{}, line {}: the sequence is corrupt", file_name, record.line));
  return change;
}

FeedWriter::FeedWriter(const Selection& wanted, Schema described, const Settings& settings, Context context,
                       Output out, bool plain)
    : wanted_(wanted),
      described_(std::move(described)),
      settings_(settings),
      context_(std::move(context)),
      out_(std::move(out)),
      plain_(plain) {}

void FeedWriter::start(const FileShape& shape, std::string file_name) {
  file_name_ = std::move(file_name);
  mask_place_ = shape.mask;
  Schema schema = shape.columns.where(
      [&](const Column& column) { return wanted_.wants(column) || !described_.has(column.name); });
  if (!wanted_.key.empty() && schema.has_all(wanted_.key)) schema.set_key(wanted_.key);
  const auto places_of = [&](const Schema& some) {
    auto places = shape.columns.indexes_of(some.names());
    for (size_t& place : places) place = shape.places.empty() ? 0 : shape.places[place];
    return places;
  };
  const Schema key = schema.key();
  const Schema marked =
      schema.where([&](const Column& column) { return settings_.uses_mask && column.key == 0; });
  places_ = places_of(schema);
  key_places_ = places_of(key);
  marked_places_ = places_of(marked);
  if (!plain_) {
    schema.insert(schema.end(), {{WEIR_COLUMN_OPERATION, Kind::text},
                                 {WEIR_COLUMN_SEQUENCE, Kind::text},
                                 {WEIR_COLUMN_TIME, Kind::instant}});
    for (const Column& column : key) schema.emplace_back(WEIR_COLUMN_OLD_PREFIX + column.name, column.type);
    for (const Column& column : marked)
      schema.emplace_back(WEIR_COLUMN_UNCHANGED_PREFIX + column.name, Kind::boolean);
  }
  if (schema == schema_) return;
  flush();
  schema_ = std::move(schema);
  out_.schema(schema_, settings_.in_order ? WEIR_FEED_ORDERED : 0U);
  rows_.emplace(schema_, context_, out_);
}

std::vector<std::optional<std::string>> FeedWriter::key_of(const files::Record& record) const {
  std::vector<std::optional<std::string>> key;
  for (const size_t place : key_places_) key.emplace_back(text_of(record.cells[place]));
  return key;
}

void FeedWriter::write_value(size_t column, std::optional<std::string_view> text) {
  const Type type = schema_[column].type;
  if (!text || (text->empty() && !type.is_bytes())) {
    (*rows_)[column].append_null();
  } else {
    rows_->append(column, type == Kind::binary ? without_0x(*text) : *text);
  }
}

// A bit for each of the file's columns, the header ones included, from the lowest of the first byte.
void FeedWriter::write_unchanged_marks(size_t column, const files::Record& record, const Change& change) {
  if (marked_places_.empty()) return;
  const auto hex =
      mask_place_ && change.operation == 'U' ? text_of(record.cells[*mask_place_]) : std::nullopt;
  const auto mask = hex ? parse_hex(without_0x(*hex)) : std::nullopt;
  if (hex && !mask)
    throw data_error(
        std::format("{}, line {}: the change mask {} is not hex", file_name_, record.line, shown(*hex)));
  for (const size_t place : marked_places_) {
    const bool is_set = !mask || (place / 8 < mask->size() &&
                                  ((static_cast<unsigned char>((*mask)[place / 8]) >> (place % 8)) & 1) != 0);
    (*rows_)[column++].append_boolean(!is_set && !text_of(record.cells[place]));
  }
}

void FeedWriter::write(const files::Record& record, const Change& change, const BeforeImage* before) {
  size_t column = 0;
  for (const size_t place : places_) write_value(column++, text_of(record.cells[place]));
  if (!plain_) {
    const auto unless_empty = [](std::string_view text) {
      return text.empty() ? std::nullopt : std::optional(text);
    };
    write_value(column++, unless_empty({&change.operation, change.operation != 0 ? 1U : 0U}));
    write_value(column++, unless_empty(change.sequence));
    write_value(column++, change.time);
    const bool has_old_key = before != nullptr && before->key.size() == key_places_.size();
    for (size_t i = 0; i < key_places_.size(); ++i)
      write_value(column++, has_old_key ? std::optional<std::string_view>(before->key[i]) : std::nullopt);
    write_unchanged_marks(column, record, change);
  }
  if (rows_->last_row_is_bad())
    rows_->locate_last_row(std::format("{}, line {}", file_name_, record.line), record.raw);
  if (rows_->full()) rows_->flush();
}

void FeedWriter::flush() {
  if (rows_) rows_->flush();
}

}  // namespace weir::replicate
