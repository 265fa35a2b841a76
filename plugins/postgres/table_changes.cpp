#include "plugins/postgres/table_changes.hpp"

namespace weir::postgres {
namespace {

void append_value(RowWriter& writer, size_t place, Form form, std::string_view text) {
  if (form != Form::money) {
    writer.append(place, form == Form::bytea && text.starts_with("\\x") ? text.substr(2) : text);
    return;
  }
  // As in "-$1,234.56", whatever the currency's own number of digits is.
  std::string units(text);
  std::erase_if(units, [](char c) { return c == '$' || c == ',' || c == '.'; });
  const auto count = parse_number<int64_t>(units);
  if (!count) Wire::malformed();
  writer[place].append_value(Int128{*count});
}

}  // namespace

TableChanges::TableChanges(Connection& connection, const Selection& wanted, Output out)
    : connection_(connection),
      wanted_(wanted),
      out_(std::move(out)),
      position_(wanted.checkpoint),
      feed_(connection.context(), out_,
            {[this](RowWriter& writer, size_t place, size_t column, std::string_view text) {
               append_value(writer, place, fields_[column].form, text);
             },
             std::bind_front(&TableChanges::complete, this)}) {
  position_.begin_read(wanted);
}

void TableChanges::start(Slot& slot, TableFacts table, const Membership& membership) {
  for (const Attribute& attribute : table.attributes) {
    const auto type = position_.definition ? position_.definition->type_of(attribute.number) : std::nullopt;
    if (type) types_.emplace(attribute.field.column.name, *type);
  }
  watch_.emplace(slot, position_, std::move(table), membership, wanted_);
  if (!position_.later_loads.snapshots.empty()) prepare_hand_over();
}

void TableChanges::prepare_hand_over() {
  const auto is_as_loaded = [&](const Column& column) {
    const Type then = types_.contains(column.name) ? types_.at(column.name) : column.type;
    return then == column.type || (then.is_integer() && column.type.is_integer());
  };
  if (const Attribute* first = first_key_column(table());
      first != nullptr && is_as_loaded(first->field.column)) {
    is_above_ = KeyOrder(connection_, *first, position_.load_collation);
  } else {
    give_up("its key was altered before the changes during its first load were read");
  }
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
    if (capture::breaks_feed(wanted_, std::exchange(last, logged.type), logged.type))
      return "the column " + shown(name) + " changed its type";
  }
  for (const Attribute& attribute : present()) {
    const Column& column = attribute.field.column;
    if (attribute.generated && types_.contains(column.name) &&
        capture::breaks_feed(wanted_, types_.at(column.name), column.type))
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
  enums_.clear();
  identifies_key_ = true;
  const bool is_keyless = wanted_.key.empty() && columns_of(table().fields()).key().empty();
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
    identifies_key_ = identifies_key_ && (!(in_key || is_keyless) || relation.columns[place].identifies);
    fields_.push_back(std::move(field));
    places_.push_back(place);
  }
  if (wanted_.is(WEIR_SELECTION_BACKFILL)) add_later_columns(logged);
  add_generated(logged, numbers);
  position_.columns = std::move(numbers);
  Schema columns = columns_of(fields_);
  if (!wanted_.key.empty() && columns.has_all(wanted_.key)) columns.set_key(wanted_.key);
  feed_.set_columns(std::move(columns), is_keyless);
}

// The new transforms of a reload may need them.
void TableChanges::add_later_columns(const std::map<int, GeneratedValues::Logged>& logged) {
  for (const Attribute& attribute : present()) {
    const Column& column = attribute.field.column;
    if (attribute.generated || logged.contains(attribute.number) || !is_wanted(column) || column.key > 0 ||
        std::ranges::count(wanted_.key, column.name) > 0)
      continue;
    fields_.push_back(attribute.field);
    places_.push_back(width_);
  }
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

void TableChanges::settle(const std::optional<TableFacts>& now) {
  // The log tells of a table's new columns only with its next change.
  if (position_.outdated.empty() && now && now->attributes == present()) {
    message::Relation relation{};
    for (const Attribute& attribute : present())
      relation.columns.push_back(
          {.name = attribute.field.column.name, .type = attribute.type, .identifies = true});
    next_relation_.emplace(relation, now->fields());
    take_relation();
    next_relation_ = logged_relation_;
    stage_.is_announced = true;
  }
  const std::string change = has_given_up() ? "" : watch_->finish();
  if (change.empty()) return;
  if (!watch_->keeps_keys()) position_.may_have_missed_deletes = true;
  if (!wanted_.is(WEIR_SELECTION_BACKFILL) || !stage_.is_announced) {
    position_.backfill_due = change;
    return;
  }
  watch_->accept_table();
  position_.backfill.emplace();
}

void TableChanges::finish() {
  stage_.is_finished = true;
  if (!is_stale() && !position_.backfill && watch_->rows())
    out_.facts(Json{{"rows", *watch_->rows()}}.dump());
}

bool TableChanges::reach(const Moment& moment) {
  if (moment.commit < position_.lsn || !position_.outdated.empty() || stage_.is_paused) return false;
  for (const uint32_t oid : std::exchange(next_partitions_, {})) watch_->note_partition(oid);
  if (next_relation_) take_relation();
  return position_.outdated.empty();
}

void TableChanges::add(const message::Change& change, const Moment& moment) {
  if (!reach(moment)) return;
  const auto row = change.operation == 'D' ? change.before : change.after;
  if (!feed_.has_columns() || row.size() != width_ ||
      (!change.before.empty() && change.before.size() != width_))
    Wire::malformed();
  if (watch_->wants_keys()) note_keys(change);
  if (change.operation != 'I' && !identifies_key_) {
    give_up("its replica identity lacked the key for a while");
  } else if (!appends() && watch_->is_as_defined() && has_former_label(change)) {
    give_up("a new label of an enum was renamed");
  } else if (message::Change left = change; take_unloaded(left, moment.commit)) {
    watch_->count(change.operation, moment.transaction);
    write(left, moment);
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
    key.reserve(feed_.key().size());
    for (const size_t part : feed_.key()) key.push_back(row[places_[part]].text);
    return key;
  };
  const bool deletes = change.operation == 'D';
  if (deletes || (!change.before.empty() && key_of(change.before) != key_of(change.after)))
    watch_->note_row(key_of(change.before), false);
  if (!deletes && std::ranges::count(change.after, State::unchanged, &message::Cell::state) == 0)
    watch_->note_row(key_of(change.after), true);
}

bool TableChanges::take_unloaded(message::Change& change, Lsn commit) const {
  if (position_.later_loads.snapshots.empty()) return true;
  const size_t place = places_[feed_.key().at(0)];
  const std::string_view old_key = (change.before.empty() ? change.after : change.before)[place].text;
  const bool has_new_key = change.operation == 'U' && change.after[place].state == State::given;
  const auto left = position_.later_loads.remainder(
      change.operation, [&](Lsn snapshot) { return commit < snapshot; }, old_key,
      has_new_key ? change.after[place].text : old_key, is_above_);
  change.operation = left.value_or(change.operation);
  return left.has_value();
}

void TableChanges::write(const message::Change& change, const Moment& moment) {
  const auto pick = [&](std::span<const message::Cell> row, std::vector<message::Cell>& cells) {
    cells.resize(row.empty() ? 0 : places_.size());
    for (size_t i = 0; i < cells.size(); ++i)
      cells[i] = places_[i] < width_ ? row[places_[i]] : message::Cell();
  };
  pick(change.before, before_);
  pick(change.after, after_);
  feed_.add(change.operation, before_, after_, moment);
  if (generated_) generated_->add(change, moment.transaction);
  if (!position_.backfill || !feed_.moved_in_part()) return;
  capture::Key key;
  for (const size_t part : feed_.key())
    key.emplace_back((after_[part].state == State::given ? after_ : before_)[part].text);
  position_.backfill->note_move_in_part(std::move(key));
}

void TableChanges::truncate(const Moment& moment) {
  if (!reach(moment)) return;
  flush();
  watch_->note_truncate();
  // What was loaded later goes too, so every change from here on is needed.
  position_.later_loads = {};
  position_.note_truncate(wanted_);
  out_.truncate(moment.time);
}

void TableChanges::complete(RowWriter& writer) {
  if (!generated_) return;
  generated_->take([&](size_t column, const message::Cell& cell) {
    const size_t place = places_.size() + column;
    const Form form = fields_[place].form;
    cell.state == State::given
        ? append_value(writer, place, form == Form::money ? Form::numeric : form, cell.text)
        : writer[place].append_null();
  });
}

void TableChanges::checkpoint(Lsn reached, const Lineage& lineage) {
  flush();
  if (stage_.is_paused) reached = position_.lsn;
  // The clock alone is no reason for a commit.
  if (reached > position_.lsn || !position_.lineage || !position_.lineage->is_same_run(lineage)) {
    const Lsn witness = std::max(lineage.witness, position_.lineage ? position_.lineage->witness : 0);
    position_.lineage = lineage;
    position_.lineage->witness = witness;
  }
  position_.lsn = std::max(position_.lsn, reached);
  position_.later_loads.forget([&](Lsn snapshot) { return snapshot <= position_.lsn; });
  const uint32_t flags = position_.prepare_checkpoint(wanted_, stage_);
  out_.checkpoint(position_.to_checkpoint(), 0, flags);
}

}  // namespace weir::postgres
