#include "plugins/postgres/table_changes.hpp"

namespace weir::postgres {
namespace {

using State = message::Cell::State;

// Hex digits that sort as the changes do.
std::array<char, 28> sequence_of(const Moment& moment) {
  std::array<char, 28> digits{};
  uint64_t rest = moment.number;
  for (size_t place = digits.size(); place-- > 0; rest >>= 4U) {
    if (place == 15) rest = moment.commit;
    digits[place] = "0123456789ABCDEF"[rest & 0xFU];
  }
  return digits;
}

}  // namespace

TableChanges::TableChanges(const Selection& wanted, const TableFacts& present, Context context, Output out)
    : wanted_(wanted),
      position_(wanted.checkpoint),
      present_(logged_attributes(present)),
      context_(std::move(context)),
      out_(std::move(out)) {
  for (const Attribute& attribute : present.attributes) {
    if (attribute.generated) generated_.insert(attribute.field.column.name);
  }
}

void TableChanges::set_relation(const message::Relation& relation, std::vector<Field> fields) {
  next_relation_.emplace(relation, std::move(fields));
}

// Columns go by the names that they have now, so that the key is found however late its changes are read.
void TableChanges::take_relation() {
  const auto [relation, fields] = *std::exchange(next_relation_, std::nullopt);
  flush();
  std::map<std::string, int> numbers;
  width_ = fields.size();
  fields_.clear();
  places_.clear();
  marked_.clear();
  identifies_key_ = true;
  for (size_t place = 0; place < fields.size(); ++place) {
    Field field = fields[place];
    const std::string& logged_name = relation.columns[place].name;
    const auto known = position_.columns.find(logged_name);
    if (known == position_.columns.end() && generated_.contains(logged_name)) continue;
    const int number = known != position_.columns.end() ? known->second : 0;
    const auto now = std::ranges::find_if(present_, [&](const Attribute& one) {
      return number != 0 ? one.number == number : one.field.column.name == logged_name;
    });
    numbers[logged_name] = now != present_.end() ? now->number : number;
    if (now != present_.end()) {
      const Column column = position_.column_of(*now);
      field.column.name = column.name;
      field.column.key = column.key;
      if (column.metadata.contains(WEIR_META_RENAMED_FROM))
        field.column.metadata[WEIR_META_RENAMED_FROM] = column.meta(WEIR_META_RENAMED_FROM);
    }
    // A column that is newer than the selection is left to the host.
    if (now != present_.end() && !wanted_.wants(field.column)) continue;
    const bool in_key =
        wanted_.key.empty() ? field.column.key > 0 : std::ranges::count(wanted_.key, field.column.name) > 0;
    identifies_key_ = identifies_key_ && (!in_key || relation.columns[place].identifies);
    fields_.push_back(std::move(field));
    places_.push_back(place);
  }
  position_.columns = std::move(numbers);
  announce();
}

void TableChanges::announce() {
  flush();
  Schema schema = columns_of(fields_);
  if (!wanted_.key.empty() && schema.has_all(wanted_.key)) schema.set_key(wanted_.key);
  key_ = schema.indexes_of(schema.key().names());
  schema.insert(schema.end(), {{WEIR_COLUMN_OPERATION, Kind::text},
                               {WEIR_COLUMN_SEQUENCE, Kind::text},
                               {WEIR_COLUMN_TIME, Kind::instant}});
  for (const size_t part : has_old_key_ ? key_ : std::vector<size_t>())
    schema.emplace_back(WEIR_COLUMN_OLD_PREFIX + fields_[part].column.name, fields_[part].column.type);
  for (const size_t column : marked_)
    schema.emplace_back(WEIR_COLUMN_UNCHANGED_PREFIX + fields_[column].column.name, Kind::boolean);
  out_.schema(schema, WEIR_FEED_ORDERED);
  writer_.emplace(std::move(schema), context_, out_);
}

void TableChanges::announce_present_columns() {
  message::Relation relation{};
  std::vector<Field> fields;
  for (const Attribute& attribute : present_) {
    relation.columns.push_back({.name = attribute.field.column.name, .identifies = true});
    fields.push_back(attribute.field);
  }
  set_relation(relation, std::move(fields));
  take_relation();
}

bool TableChanges::key_changed(const message::Change& change) const {
  return change.operation == 'U' && !change.before.empty() && std::ranges::any_of(key_, [&](size_t part) {
           return change.before[places_[part]].text != cells_[part].text;
         });
}

void TableChanges::append(size_t column, Form form, const message::Cell& cell) {
  if (cell.state != State::given) {
    (*writer_)[column].append_null();
  } else if (form == Form::money) {
    // As in "-$1,234.56", whatever the currency's own number of digits is.
    std::string units(cell.text);
    std::erase_if(units, [](char c) { return c == '$' || c == ',' || c == '.'; });
    const auto count = parse_number<int64_t>(units);
    if (!count) Wire::malformed();
    (*writer_)[column].append_value(Int128{*count});
  } else {
    writer_->append(column,
                    form == Form::bytea && cell.text.starts_with("\\x") ? cell.text.substr(2) : cell.text);
  }
}

void TableChanges::add(const message::Change& change, const Moment& moment) {
  if (moment.commit < position_.lsn) return;
  if (next_relation_) take_relation();
  const auto row = change.operation == 'D' ? change.before : change.after;
  if (!writer_ || row.size() != width_ || (!change.before.empty() && change.before.size() != width_))
    Wire::malformed();
  if (change.operation != 'I' && !identifies_key_) {
    out_.reject(
        {"the transaction at " + format_lsn(moment.commit),
         "the table's replica identity lacked the key then, so the row is unknown; run with --reload"});
    return;
  }

  if (const auto left = less_what_was_loaded(change, moment.commit)) write(*left, moment);
}

std::optional<message::Change> TableChanges::less_what_was_loaded(message::Change change, Lsn commit) const {
  if (position_.later_loads.empty()) return change;
  const auto is_loaded = [&](std::span<const message::Cell> row) {
    return position_.was_loaded_after(commit, row[places_[key_.at(0)]].text);
  };
  const bool old_is_loaded = is_loaded(change.before.empty() ? change.after : change.before);
  const bool new_is_loaded = change.operation == 'U' ? is_loaded(change.after) : old_is_loaded;
  if (old_is_loaded && new_is_loaded) return std::nullopt;
  // The key moved from one range to another.
  if (old_is_loaded != new_is_loaded) change.operation = old_is_loaded ? 'I' : 'D';
  return change;
}

void TableChanges::write(const message::Change& change, const Moment& moment) {
  const auto row = change.operation == 'D' ? change.before : change.after;
  bool needs_more_columns = false;
  cells_.resize(fields_.size());
  for (size_t i = 0; i < cells_.size(); ++i) {
    cells_[i] = row[places_[i]];
    if (cells_[i].state != State::unchanged) continue;
    // A large value that did not change is left out, unless the old row has it.
    if (!change.before.empty() && change.before[places_[i]].state == State::given) {
      cells_[i] = change.before[places_[i]];
    } else if (marked_.insert(i).second) {
      needs_more_columns = true;
    }
  }
  const bool moves = key_changed(change);
  if (moves && !std::exchange(has_old_key_, true)) needs_more_columns = true;
  if (needs_more_columns) announce();

  RowWriter& writer = *writer_;
  size_t column = 0;
  for (; column < cells_.size(); ++column) append(column, fields_[column].form, cells_[column]);
  const auto sequence = sequence_of(moment);
  writer[column++].append_bytes({&change.operation, 1});
  writer[column++].append_bytes({sequence.data(), sequence.size()});
  writer[column++].append_value(moment.time);
  if (has_old_key_) {
    for (const size_t part : key_)
      append(column++, fields_[part].form, moves ? change.before[places_[part]] : message::Cell());
  }
  for (const size_t i : marked_) writer[column++].append_boolean(cells_[i].state == State::unchanged);
}

void TableChanges::truncate(const Moment& moment) {
  if (moment.commit < position_.lsn) return;
  if (next_relation_) take_relation();
  flush();
  // What was loaded later goes too, so every change from here on is needed.
  position_.later_loads.clear();
  out_.truncate(moment.time);
}

void TableChanges::flush() {
  if (writer_ && (*writer_)[0].size() > 0) writer_->flush();
}

void TableChanges::checkpoint(Lsn reached) {
  flush();
  position_.lsn = std::max(position_.lsn, reached);
  std::erase_if(position_.later_loads, [&](const auto& load) { return load.second <= position_.lsn; });
  out_.checkpoint(position_.to_checkpoint(), 0, stale_ ? WEIR_CHECKPOINT_STALE : 0U);
}

}  // namespace weir::postgres
