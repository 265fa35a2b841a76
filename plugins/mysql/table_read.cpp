#include "plugins/mysql/table_read.hpp"

#include "plugins/lib/sql_client/counted_rows.hpp"
#include "plugins/lib/sql_client/query_text.hpp"
#include "plugins/mysql/result_rows.hpp"

namespace weir::mysql {
namespace {

capture::Key key_of(const KeyRounds::Bound& bound) { return bound ? capture::Key{*bound} : capture::Key(); }

const Attribute* range_column(const TableFacts& table) {
  const Schema key = table.columns().key();
  return !key.empty() && KeyOrder::suits(table.attribute(key[0].name)) ? &table.attribute(key[0].name)
                                                                       : nullptr;
}

std::string within(const Column& column, const Range& range) {
  const std::string value = mysql_sql::comparable(column);
  std::string inside = "TRUE";
  for (const auto& [bound, comparison] : {std::pair{&range.lower, ">="}, {&range.upper, "<="}}) {
    // The server has only the years 0 to 9999.
    if (!*bound || (range.type.is_moment() && (*bound)->find('-') != 4)) continue;
    inside += std::format(" AND {} {} {}", value, comparison, value_literal(range.type, **bound));
  }
  // Zero dates are loaded as NULL or rejected, so they are read as NULLs are.
  return std::format("({} OR {} IS NULL{})", inside, identifier(column.name),
                     column.type.is_moment() ? " OR " + value + " < '0001-01-01'" : "");
}

}  // namespace

TableRead::TableRead(Server& server, const Read& read) : server_(server), wanted_(read.dataset()) {
  if (wanted_.query.empty()) {
    const bool reads_all = !wanted_.range && !wanted_.is(WEIR_SELECTION_GREATEST | WEIR_SELECTION_COUNT_ONLY);
    open_table(reads_all ? std::min(read.part_count, static_cast<uint32_t>(server.context().threads())) : 1);
    return;
  }
  relation_ = as_subquery(wanted_.query) + " AS weir_query";
  server.connection.use_server_mode(true);
  server.connection.rows(mysql_sql::begin_snapshot);
  all_columns_ = server.catalog.columns_of(relation_);
}

void TableRead::open_table(uint32_t most_parts) {
  constexpr int64_t least_part_bytes = 32 << 20;
  const TableFacts table = server_.catalog.table({wanted_.schema_name, wanted_.name});
  relation_ = table.name.sql();
  all_columns_ = table.columns();
  const bool can_split = table.obstacle.empty() && range_column(table) != nullptr;
  while (can_split && parts() < std::min<int64_t>(most_parts, table.bytes / least_part_bytes))
    readers_.push_back(others_.emplace_back(server_.connection.another()).get());
  if (wanted_.is(WEIR_SELECTION_FIRST)) {
    begin_first_load(table);
  } else if (parts() == 1 || !Snapshots(server_.connection, nullptr).try_to_open(readers_, {table.name})) {
    readers_.resize(1);
    server_.connection.rows(mysql_sql::begin_snapshot);
  }
  for (Connection* reader : readers_) {
    // A migration that waits for the first part would keep the others waiting.
    if (reader != readers_.front()) reader->rows("SET lock_wait_timeout = 1");
    if (!table.is_view && !Catalog(*reader).hold(table))
      throw retry_error("the table was altered just as its read began");
  }
  guard_.emplace(readers_, table.name);
  plan_ranges(table);
}

void TableRead::begin_first_load(const TableFacts& table) {
  Binlog& binlog = server_.binlog;
  binlog.require_all(table.name.database);
  if (!table.obstacle.empty())
    throw config_error("its changes can no longer be read, since " + table.obstacle + "; run again");
  const auto asked = std::chrono::steady_clock::now();
  GtidSet gtids = Snapshots(server_.connection, &binlog).open(readers_, {table.name}, [] {}).gtids;
  snapshot_ends_ = capture::end_of_snapshot(asked);
  Position position;
  if (const auto loaded_up_to = LoadRanges(wanted_).after()) {
    position = Position(wanted_.checkpoint, binlog.flavour());
    position.later_loads.snapshots.emplace_back(*loaded_up_to, std::move(gtids));
  } else {
    position.time = binlog.clock();
    if (auto last = binlog.own_last(gtids)) position.witness = {std::move(*last), position.time};
    position.gtids = std::move(gtids);
    position.definition = Definition(table);
    position.creation = table.creation;
  }
  checkpoint_ = position.to_checkpoint();
}

void TableRead::plan_ranges(const TableFacts& table) {
  const Attribute* first = range_column(table);
  if (first != nullptr) order_.emplace(server_.connection, table, std::vector{*first});
  const auto find_bound = [this](const KeyRounds::Bound& after, int64_t rows) {
    const capture::Key found = order_->key_above(key_of(after), rows);
    return found.empty() ? KeyRounds::Bound() : found.front();
  };
  if (const LoadRanges ranges(wanted_);
      ranges.is_wanted() && ranges.can_go_by(first != nullptr ? &first->column : nullptr, wanted_)) {
    rounds_.emplace(ranges, parts(), find_bound);
    return;
  }
  while (bounds_.size() < parts()) {
    KeyRounds::Bound next = find_bound(bounds_.back(), std::max<int64_t>(1, table.rows / parts()));
    if (!next) break;
    bounds_.push_back(std::move(next));
  }
}

std::string TableRead::from(const KeyRounds::Bound& after, const KeyRounds::Bound& last) const {
  const auto& range = wanted_.range;
  return std::format("{} WHERE {} AND {}", relation_,
                     range ? within(all_columns_.named(range->column), *range) : "TRUE",
                     order_ ? order_->between(key_of(after), key_of(last)) : "TRUE");
}

void TableRead::count(const Output& out) {
  const std::string key = summed_key(columns());
  out.facts(counted_rows(server_.connection.row(
      std::format("SELECT COUNT(*), {} FROM {}", key.empty() ? "0" : "SUM(" + identifier(key) + ")",
                  wanted_.is(WEIR_SELECTION_COUNT_ONLY) ? from() : relation_))));
}

// False if it has left some ranges to another read.
bool TableRead::read_rows(uint32_t part, const Output& out) {
  const Schema wanted = columns();
  if (wanted.empty()) throw config_error("its columns " + join(wanted_.columns) + " are gone");
  const bool keeps_key = !all_columns_.key().empty() && wanted.key().names() == all_columns_.key().names();
  out.schema(wanted, checkpoint_.empty()
                         ? 0U
                         : WEIR_FEED_ORDERED | WEIR_FEED_PRECEDES | (keeps_key ? WEIR_FEED_UNIQUE_KEYS : 0U));
  ZeroDates zero_dates(server_.zero_dates_are_null);
  const auto read = [&](const KeyRounds::Bound& after, const KeyRounds::Bound& last) {
    select_rows(*readers_[part], wanted, from(after, last), zero_dates, out);
  };
  bool is_complete = true;
  if (wanted_.is(WEIR_SELECTION_GREATEST)) {
    const Column& column = wanted.front();
    select_rows(*readers_[part], wanted,
                std::format("{} AND {} IS NOT NULL ORDER BY {} DESC LIMIT 1", from(), identifier(column.name),
                            mysql_sql::comparable(column)),
                zero_dates, out);
  } else if (rounds_) {
    is_complete =
        rounds_->run(part, read, out, checkpoint_.empty() ? Json{{"version", 1}} : Json::parse(checkpoint_),
                     snapshot_ends_);
  } else if (part < bounds_.size()) {
    read(bounds_[part], part + 1 < bounds_.size() ? bounds_[part + 1] : KeyRounds::Bound());
  }
  zero_dates.report(server_.context());
  return is_complete;
}

void TableRead::run(uint32_t part, const Output& out) try {
  if (part == 0 && wanted_.is(WEIR_SELECTION_COUNTED | WEIR_SELECTION_COUNT_ONLY)) count(out);
  const bool is_complete = wanted_.is(WEIR_SELECTION_COUNT_ONLY) || read_rows(part, out);
  readers_.at(part)->rows("COMMIT");
  if (!wanted_.query.empty()) server_.connection.use_server_mode(false);
  if (part == 0 && is_complete && !checkpoint_.empty()) out.checkpoint(checkpoint_, as_of_);
  if (rounds_) rounds_->leave(false);
} catch (...) {
  if (rounds_) rounds_->leave(true);
  throw;
}

void TableRead::cancel() noexcept {
  for (const auto& other : others_) other->cancel();
}

}  // namespace weir::mysql
