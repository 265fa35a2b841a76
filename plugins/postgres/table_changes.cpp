#include "plugins/postgres/table_changes.hpp"

#include "plugins/lib/columns/widening.hpp"

namespace weir::postgres {
namespace {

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

TableChanges::TableChanges(Connection& connection, const Selection& wanted, Output out)
    : connection_(connection), wanted_(wanted), out_(std::move(out)), position_(wanted.checkpoint) {}

void TableChanges::start(Slot& slot, TableFacts table, const Membership& membership) {
  for (const Attribute& attribute : table.attributes) {
    const auto type = position_.definition ? position_.definition->type_of(attribute.number) : std::nullopt;
    if (type) types_.emplace(attribute.field.column.name, *type);
  }
  watch_.emplace(slot, position_, std::move(table), membership, wanted_);
}

void TableChanges::give_up(std::string reason) {
  if (position_.outdated.empty()) position_.outdated = std::move(reason);
}

bool TableChanges::look_at_rows(int64_t most_bytes) {
  if (!watch_) return false;
  const auto key = wanted_.key.empty() ? columns_of(watch_->table().fields()).key().names() : wanted_.key;
  return watch_->look_at_rows(connection_, key, most_bytes);
}

void TableChanges::set_relation(const message::Relation& relation, std::vector<Field> fields) {
  next_relation_ = logged_relation_.emplace(relation, std::move(fields));
}

// A name that is newer than the checkpoint may be newer than the selection too, so it is left to the host.
bool TableChanges::is_wanted(const Column& column) const {
  return wanted_.wants(column) || !first_columns_.contains(column.name);
}

// What each of its columns is now. Null for one that is gone.
std::vector<const Attribute*> TableChanges::attributes_of(const message::Relation& relation) const {
  std::vector<const Attribute*> attributes;
  for (const auto& column : relation.columns) {
    const auto known = position_.columns.find(column.name);
    const int number = known != position_.columns.end() ? known->second : 0;
    const auto now = std::ranges::find_if(present(), [&](const Attribute& one) {
      return number != 0 ? one.number == number : one.field.column.name == column.name;
    });
    attributes.push_back(now != present().end() ? &*now : nullptr);
  }
  return attributes;
}

// Why the target cannot take rows of this shape as changes, or "".
std::string TableChanges::misfit(const std::vector<Field>& fields,
                                 const std::vector<const Attribute*>& attributes) {
  for (size_t place = 0; place < fields.size(); ++place) {
    const Column& logged = fields[place].column;
    if (attributes[place] == nullptr && !position_.columns.contains(logged.name))
      return "a column was named " + shown(logged.name) + " for a while";
    const std::string& name =
        attributes[place] != nullptr ? attributes[place]->field.column.name : logged.name;
    Type& last = types_.try_emplace(name, logged.type).first->second;
    if (is_lossy(std::exchange(last, logged.type), logged.type))
      return "the column " + shown(name) + " changed its type";
  }
  for (const Attribute& attribute : present()) {
    const Column& column = attribute.field.column;
    if (attribute.generated && types_.contains(column.name) && is_lossy(types_.at(column.name), column.type))
      return "the column " + shown(column.name) + " changed its type";
  }
  return "";
}

// Columns go by the names that they have now, so that the key is found however late its changes are read.
void TableChanges::take_relation() {
  const auto [relation, fields] = *std::exchange(next_relation_, std::nullopt);
  flush();
  const auto attributes = attributes_of(relation);
  if (!appends()) give_up(misfit(fields, attributes));
  if (!position_.outdated.empty()) return;
  std::map<std::string, int> numbers;
  std::map<int, GeneratedValues::Logged> logged;
  width_ = fields.size();
  fields_.clear();
  places_.clear();
  marked_.clear();
  enums_.clear();
  identifies_key_ = true;
  for (size_t place = 0; place < fields.size(); ++place) {
    Field field = fields[place];
    const Attribute* now = attributes[place];
    // Another's publication may send them.
    if (now != nullptr && now->generated) continue;
    const auto known = position_.columns.find(field.column.name);
    numbers[field.column.name] =
        now != nullptr ? now->number : (known != position_.columns.end() ? known->second : 0);
    if (now != nullptr) {
      logged[now->number] = {place, relation.columns[place].type};
      const Column column = position_.column_of(*now);
      field.column.name = column.name;
      field.column.key = column.key;
      if (column.metadata.contains(WEIR_META_RENAMED_FROM))
        field.column.metadata[WEIR_META_RENAMED_FROM] = column.meta(WEIR_META_RENAMED_FROM);
      if (!is_wanted(field.column)) continue;
      if (!now->labels.empty()) enums_.emplace_back(place, now);
    }
    const bool in_key =
        wanted_.key.empty() ? field.column.key > 0 : std::ranges::count(wanted_.key, field.column.name) > 0;
    identifies_key_ = identifies_key_ && (!in_key || relation.columns[place].identifies);
    fields_.push_back(std::move(field));
    places_.push_back(place);
  }
  add_generated(logged, numbers);
  position_.columns = std::move(numbers);
  announce();
}

void TableChanges::add_generated(const std::map<int, GeneratedValues::Logged>& logged,
                                 std::map<std::string, int>& numbers) {
  std::vector<int> wanted;
  for (const Attribute& attribute : present()) {
    if (!attribute.generated) continue;
    numbers[attribute.field.column.name] = attribute.number;
    if (!is_wanted(attribute.field.column)) continue;
    wanted.push_back(attribute.number);
    fields_.push_back({position_.column_of(attribute), attribute.field.form});
  }
  generated_.reset();
  if (!wanted.empty())
    generated_ = std::make_unique<GeneratedValues>(connection_, watch_->table(), wanted, logged,
                                                   watch_->is_as_defined());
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
  writer_.emplace(std::move(schema), connection_.context(), out_);
}

void TableChanges::finish(const std::optional<TableFacts>& now) {
  // The log tells of a table's new columns only with its next change.
  if (position_.outdated.empty() && now && now->attributes == present()) {
    message::Relation relation{};
    for (const Attribute& attribute : present())
      relation.columns.push_back(
          {.name = attribute.field.column.name, .type = attribute.type, .identifies = true});
    next_relation_.emplace(relation, now->fields());
    take_relation();
    next_relation_ = logged_relation_;
  }
  if (watch_) give_up(watch_->finish());
  if (position_.outdated.empty() && watch_->rows()) out_.facts(Json{{"rows", *watch_->rows()}}.dump());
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

bool TableChanges::reach(const Moment& moment) {
  if (moment.commit < position_.lsn || !position_.outdated.empty()) return false;
  for (const uint32_t oid : std::exchange(next_partitions_, {})) watch_->note_partition(oid);
  if (next_relation_) take_relation();
  return position_.outdated.empty();
}

void TableChanges::add(const message::Change& change, const Moment& moment) {
  if (!reach(moment)) return;
  const auto row = change.operation == 'D' ? change.before : change.after;
  if (!writer_ || row.size() != width_ || (!change.before.empty() && change.before.size() != width_))
    Wire::malformed();
  if (watch_->wants_keys()) note_keys(change);
  if (change.operation != 'I' && !identifies_key_) {
    give_up("its replica identity lacked the key for a while");
  } else if (!appends() && watch_->is_as_defined() && has_former_label(change)) {
    give_up("a new label of an enum was renamed");
  } else if (const auto left = less_what_was_loaded(change, moment.commit)) {
    watch_->count(change.operation, moment.transaction);
    write(*left, moment);
  }
}

bool TableChanges::has_former_label(const message::Change& change) const {
  return change.operation != 'D' && std::ranges::any_of(enums_, [&](const auto& column) {
           const message::Cell& cell = change.after[column.first];
           return cell.state == State::given && !column.second->labels.contains(cell.text);
         });
}

void TableChanges::note_keys(const message::Change& change) {
  const auto key_of = [&](std::span<const message::Cell> row) {
    std::vector<std::string_view> key;
    key.reserve(key_.size());
    for (const size_t part : key_) key.push_back(row[places_[part]].text);
    return key;
  };
  const bool deletes = change.operation == 'D';
  if (deletes || (!change.before.empty() && key_of(change.before) != key_of(change.after)))
    watch_->note_row(key_of(change.before), false);
  if (!deletes && std::ranges::count(change.after, State::unchanged, &message::Cell::state) == 0)
    watch_->note_row(key_of(change.after), true);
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
  cells_.resize(places_.size());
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
  if (generated_) generated_->add(change, moment.transaction);
  column = fields_.size();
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
  if (!reach(moment)) return;
  flush();
  watch_->note_truncate();
  // What was loaded later goes too, so every change from here on is needed.
  position_.later_loads.clear();
  out_.truncate(moment.time);
}

void TableChanges::flush() {
  if (!writer_ || (*writer_)[0].size() == 0) return;
  if (generated_) {
    generated_->take([&](size_t column, const message::Cell& cell) {
      const Form form = fields_[places_.size() + column].form;
      append(places_.size() + column, form == Form::money ? Form::numeric : form, cell);
    });
  }
  writer_->flush();
}

void TableChanges::checkpoint(Lsn reached, const Lineage& lineage) {
  flush();
  // The clock alone is no reason for a commit.
  if (reached > position_.lsn || !position_.lineage || !position_.lineage->is_same_run(lineage)) {
    const Lsn witness = std::max(lineage.witness, position_.lineage ? position_.lineage->witness : 0);
    position_.lineage = lineage;
    position_.lineage->witness = witness;
  }
  position_.lsn = std::max(position_.lsn, reached);
  std::erase_if(position_.later_loads, [&](const auto& load) { return load.second <= position_.lsn; });
  out_.checkpoint(position_.to_checkpoint(), 0, position_.outdated.empty() ? 0U : WEIR_CHECKPOINT_STALE);
}

}  // namespace weir::postgres
