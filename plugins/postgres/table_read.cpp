#include "plugins/postgres/table_read.hpp"

#include <format>
#include <mutex>

#include "plugins/lib/postgres_sql/snapshot.hpp"
#include "plugins/lib/sql_client/counted_rows.hpp"
#include "plugins/lib/sql_client/query_text.hpp"
#include "plugins/postgres/digests.hpp"

namespace weir::postgres {
namespace {

using postgres_sql::comparable;

std::string within(const Field& field, const Range& range) {
  std::string inside = "true";
  for (const auto& [bound, comparison] : {std::pair{&range.lower, ">="}, {&range.upper, "<="}}) {
    // The server spells the years before 1 another way.
    if (!*bound || (range.type.is_moment() && ((*bound)->starts_with('-') || (*bound)->starts_with("0000"))))
      continue;
    const char* cast = range.type.is_integer() ? "::bigint" : "";
    inside += std::format(" AND {} {} {}{}", comparable(field.column), comparison, literal(**bound),
                          range.type.kind == Kind::decimal ? "::numeric" : cast);
  }
  return std::format("({}) OR {} IS NULL", inside, identifier(field.column.name));
}

// A server's first loads take their snapshots one at a time, so that they need only one spare slot between them.
std::mutex& turn_for_snapshots(const std::string& url) {
  static std::mutex mutex;
  static std::map<std::string, std::mutex> turns;
  const std::scoped_lock lock(mutex);
  return turns[url];
}

}  // namespace

TableRead::TableRead(Connection& connection, Catalog& catalog, const Address& address, const Read& read,
                     Slot* slot)
    : connection_(connection), catalog_(catalog), address_(address), wanted_(read.dataset()) {
  connection_.execute(postgres_sql::set_row_security(wanted_));
  if (!wanted_.query.empty()) {
    relation_ = as_subquery(wanted_.query) + " AS weir_query";
    begin(std::nullopt);
    fields_ = catalog_.fields_of("SELECT * FROM " + relation_);
    return;
  }
  relation_ = identifier(wanted_.schema_name) + "." + identifier(wanted_.name);
  if (!wanted_.key_ranges.empty()) {
    // In the transaction of the digests.
    const TableFacts table = catalog_.table_of(wanted_);
    fields_ = table.fields();
    conditions_ = {in_key_ranges(table, wanted_.key_ranges)};
    return;
  }
  slot != nullptr ? begin_first_load(*slot) : begin(catalog_.table_of(wanted_));
  const TableFacts table = catalog_.table_of(wanted_);
  fields_ = table.fields();
  if (!wanted_.range && !wanted_.is(WEIR_SELECTION_GREATEST)) split(table, read.part_count);
  rounds_ = LoadRounds::plan(connection_, table, wanted_, parts());
}

void TableRead::begin(const std::optional<TableFacts>& table) {
  // A table that can be locked may be split too.
  const bool has_several_statements =
      (table && table->may_lock) || wanted_.is(WEIR_SELECTION_COUNTED | WEIR_SELECTION_IN_RANGES);
  connection_.execute(has_several_statements ? postgres_sql::begin_snapshot(table)
                                             : postgres_sql::begin_single_read);
}

void TableRead::begin_first_load(Slot& slot) {
  const std::scoped_lock lock(turn_for_snapshots(address_.url));
  const TableFacts before = catalog_.table_of(wanted_);
  Shortcomings missing = slot.check_server();
  if (missing.empty()) missing = slot.check_table(before);
  if (!missing.empty())
    throw config_error(join(missing, "; ", [](const auto& one) { return one.first + ": " + one.second; }));
  if (const std::string obstacle = slot.obstacle(before, wanted_.key); !obstacle.empty())
    throw config_error("its changes can no longer be read, since " + obstacle + "; run again");
  slot.publish(before);

  SnapshotConnection replication(address_, connection_.context());
  const auto asked = std::chrono::steady_clock::now();
  Lsn lsn = 0;
  slot.with_snapshot(replication, [&](const std::string& snapshot, Lsn place) {
    connection_.execute(postgres_sql::import_snapshot(snapshot, before));
    lsn = place;
  });
  snapshot_ends_ = capture::end_of_snapshot(asked);
  // A restore that loses this mark loses rows of the snapshot too.
  Connection& writer = slot.primary().is_another() ? slot.primary().connection() : replication.get();
  const Lsn witness = mark_log(writer);
  Lineage lineage = Lineage::of(writer);
  lineage.witness = witness;
  const TableFacts table = catalog_.table_of(wanted_);
  if (postgres_sql::was_rewritten(connection_, relation_, table.oid))
    throw retry_error("the table was rewritten just as its load began");
  const auto loaded_up_to = LoadRanges(wanted_).after();
  Position position =
      loaded_up_to ? Position(wanted_.checkpoint) : Position(lsn, table, slot.membership(table));
  if (loaded_up_to) {
    position.later_loads.snapshots.emplace_back(*loaded_up_to, lsn);
  } else {
    position.lineage = lineage;
  }
  checkpoint_ = position.to_checkpoint();
}

void TableRead::split(const TableFacts& table, uint32_t most_parts) {
  conditions_ = postgres_sql::split_by_pages(connection_, table,
                                             std::min<int64_t>(most_parts, connection_.context().threads()));
  if (conditions_.size() < 2) return;
  const std::string joining =
      postgres_sql::share_snapshot(connection_, table, "") + "; " + postgres_sql::set_row_security(wanted_);
  while (parts() < conditions_.size())
    others_.emplace_back(std::make_unique<Connection>(address_, connection_.context()))->execute(joining);
}

std::string TableRead::from(const std::string& condition) const {
  const auto& range = wanted_.range;
  return std::format("{} WHERE ({}) AND {}", relation_,
                     range ? within(fields_[columns_of(fields_).index_of(range->column)], *range) : "true",
                     condition);
}

void TableRead::count(const std::string& from, const Output& out) {
  const Schema all = columns_of(fields_);
  const std::string key = summed_key(wanted_.of(all));
  const std::string sum = key.empty() ? "0" : "sum(" + comparable(all.named(key)) + ")";
  out.facts(counted_rows(connection_.row("SELECT count(*), " + sum + " FROM " + from)));
}

void TableRead::run(uint32_t part, const Output& out) try {
  Connection& connection = part == 0 ? connection_ : *others_.at(part - 1);
  std::vector<Field> fields = fields_;
  std::erase_if(fields, [&](const Field& field) { return !wanted_.wants(field.column); });
  if (fields.empty()) throw config_error("its columns " + join(wanted_.columns) + " are gone");
  std::string rows = from(conditions_.at(part));
  const bool only_counts = wanted_.is(WEIR_SELECTION_COUNT_ONLY);
  if (only_counts || (wanted_.is(WEIR_SELECTION_COUNTED) && part == 0))
    count(only_counts ? rows : relation_, out);
  if (only_counts) {
    connection.execute("COMMIT");
    return;
  }
  if (wanted_.is(WEIR_SELECTION_GREATEST)) {
    Field& field = fields.front();
    const std::string name = identifier(field.column.name);
    const std::string greatest = field.column.type.is_text() ? comparable(field.column) : name;
    rows = std::format(
        "(SELECT {0} AS {1} FROM {2} AND {1} IS NOT NULL ORDER BY 1 DESC LIMIT 1) AS weir_greatest", greatest,
        name, rows);
    if (field.column.type.is_text()) field.form = Form::text;
  }
  const Schema all = columns_of(fields_);
  const Schema columns = wanted_.of(all);
  const bool keeps_key = !all.key().empty() && columns.key().names() == all.key().names();
  out.schema(columns, checkpoint_.empty() ? 0U
                                          : WEIR_FEED_ORDERED | WEIR_FEED_PRECEDES |
                                                (keeps_key ? WEIR_FEED_UNIQUE_KEYS : 0U));
  RowWriter writer(columns, connection.context(), out);
  bool is_complete = true;
  if (rounds_) {
    is_complete = rounds_->run(
        part, [&](const std::string& keys) { copy_out(connection, fields, from(keys), writer); }, out,
        checkpoint_.empty() ? Json{{"version", 1}} : Json::parse(checkpoint_), snapshot_ends_);
  } else {
    copy_out(connection, fields, rows, writer);
  }
  connection.execute("COMMIT");
  if (part == 0 && is_complete && !checkpoint_.empty()) out.checkpoint(checkpoint_, as_of_);
  if (rounds_) rounds_->leave(false);
} catch (...) {
  if (rounds_) rounds_->leave(true);
  throw;
}

void TableRead::cancel() noexcept {
  for (const auto& other : others_) other->cancel();
}

}  // namespace weir::postgres
