#include "plugins/compare/verify.hpp"

#include <format>

#include "plugins/compare/hash_columns.hpp"
#include "plugins/lib/columns/live_rows.hpp"
#include "plugins/lib/columns/widening.hpp"

namespace weir::compare {
namespace {

// Fills `versions` and `live` with keys and hashes, and the former with spans too.
void load_hashes(const Context& context, duck::Scratch& scratch, const std::string& source,
                 const Schema& compared) {
  const Schema spans{{from_column, Kind::instant}, {to_column, Kind::instant}};
  const auto load = [&](const char* role, const char* into, const Schema& own) {
    const auto with_own = [&](Schema columns) {
      columns.insert(columns.end(), own.begin(), own.end());
      return columns;
    };
    const Schema wanted = with_own(compared);
    auto rows = duck::fill(*scratch, into, with_hash(with_own(weir::numbered(compared.key()))));
    const Schema stored = context.describe_table(role, wanted).value_or(Schema());
    const Schema scanned = stored.where([&](const Column& column) { return wanted.has(column.name); });
    Conformer values(scratch, scanned, compared);
    Conformer rest(scratch, scanned, with_own(compared.key()));
    const auto add = [&](const Batch& batch) {
      rows.add(with_hashes(rest(batch), hash_rows(values(batch))));
    };
    if (!scanned.empty())
      own.empty() ? scan_live_rows(context, source, stored, scanned, add)
                  : context.scan_table(role, scanned, of_source(source), add);
    rows.finish();
  };
  load(history_table, "versions", spans);
  load(main_table, "live", {});
}

// Checks a history table against its own rules, and against the main table. Gives an entry for each rule that
// is broken: "fault", a "count" of keys, and "keys" as examples.
// `compared` has the key, and the columns in which an open version must equal its row.
Json check_history(const Context& context, duck::Scratch& scratch, const std::string& source,
                   const Schema& compared, size_t most_examples) {
  load_hashes(context, scratch, source, compared);
  const Schema columns = compared.key();
  const Schema aliases = weir::numbered(columns);
  const std::string key = duck::name_list(aliases);
  const std::string open = std::format("SELECT {}, high, low FROM versions WHERE {} IS NULL", key, to_column);
  // Each says whether the source's present rows can mend what breaks it.
  const std::vector<std::tuple<const char*, bool, std::string>> rules{
      {"a version is empty or has no start", false,
       std::format("FROM versions WHERE {0} IS NULL OR {1} <= {0}", from_column, to_column)},
      {"versions overlap", false,
       std::format(
           "FROM versions SEMI JOIN (SELECT {0} FROM versions GROUP BY ALL HAVING count(*) > 1) USING ({0}) "
           "QUALIFY lead({1}) OVER (PARTITION BY {0} ORDER BY {1}, {2}) < coalesce({2}, 'infinity')",
           key, from_column, to_column)},
      {"the open version is not the table's row", true,
       std::format("({0} EXCEPT FROM live) UNION ALL (FROM live EXCEPT {0})", open)}};
  Json faults = Json::array();
  for (const auto& [fault, repairable, rows] : rules) {
    scratch->create_as("faulty", std::format("SELECT DISTINCT {} FROM ({})", key, rows));
    const int64_t count = scratch->count("faulty");
    if (count == 0) continue;
    Json keys = Json::array();
    scratch->query(std::format("FROM faulty ORDER BY ALL LIMIT {}", most_examples), aliases,
                   [&](const Batch& batch) {
                     for (size_t row = 0; row < batch.rows; ++row) {
                       Json& parts = keys.emplace_back();
                       for (size_t i = 0; i < columns.size(); ++i)
                         parts[columns[i].name] = batch[i].is_null(row) ? Json() : Json(batch[i].text(row));
                     }
                   });
    faults.push_back({{"fault", fault}, {"count", count}, {"keys", keys}, {"repairable", repairable}});
  }
  return faults;
}

}  // namespace

About Verify::about() {
  return {.name = "verify",
          .summary = "Compares a fresh load with the table; 'weir verify' uses it",
          .capabilities = WEIR_STAGE_SCANS | WEIR_EXTENDED_TYPES,
          .options = {Option::text_list("ignore", "Columns that are not compared"),
                      Option::integer("examples", "How many rows to show of each kind").by_default(10)}};
}

Verify::Verify(const Setup& setup)
    : context_(setup.context),
      scratch_(context_),
      settings_(setup.settings),
      source_(settings_.at("run").at("source")),
      ignored_(text_list(setup.options, "ignore")),
      most_examples_(setup.options.at("examples")) {}

void Verify::on_other(const Event& event, const Output& out) {
  if (event.kind != WEIR_EVENT_TABLE && event.kind != WEIR_EVENT_WRITE) {
    if (event.kind == WEIR_EVENT_SNAPSHOT_BEGIN && (event.flags & WEIR_SNAPSHOT_STORED) != 0) {
      scope_column_ = event.scope_column;
      kept_scopes_.insert(event.scope_value);
    }
    out.emit(event);
  } else if (event.table == main_table) {
    if (reported_ || (event.kind == WEIR_EVENT_WRITE && event.flags != WEIR_WRITE_APPEND))
      throw config_error("it cannot be verified, since the source replaces its own rows within one read");
    if (!differences_) start(event.schema);
    if (event.kind == WEIR_EVENT_WRITE) add_expected(event.schema, event.batch);
  }
}

void Verify::on_rejected(const Rejection& rejection, const Output& out) {
  if (!rejection.key.empty())
    differences_ ? differences_->excuse(rejection.key) : early_rejects_.push_back(rejection.key);
  out.reject(rejection);
}

void Verify::start(Schema written) {
  // A table that is replaced or appended to is given no key.
  if (written.key().empty()) written.set_key(text_list(settings_, "key"));
  stored_ = context_.describe_table(main_table, written).value_or(Schema());
  compared_ = written.where([&](const Column& column) {
    return column.key > 0 || (!column.metadata.contains(WEIR_META_INCIDENTAL) &&
                              std::ranges::count(ignored_, column.name) == 0);
  });
  for (Column& column : compared_) {
    if (!stored_.has(column.name)) continue;
    const Type type = stored_.named(column.name).type;
    column.type =
        column.meta(WEIR_META_GUESSED) == "nothing"
            ? type
            : refitted_type(type, column).value_or(common_type(type, column.type).value_or(Kind::text));
  }
  differences_.emplace(*scratch_, compared_);
  for (const auto& key : std::exchange(early_rejects_, {})) differences_->excuse(key);

  hashes_ = std::make_unique<StoredHashes>(
      context_, [&](const BatchVisitor& visit) { stored_rows_ = scan_stored(visit); });
  paired_.resize(hashes_->size());
}

int64_t Verify::scan_stored(const BatchVisitor& visit) {
  Schema scanned = stored_.where([&](const Column& column) { return compared_.has(column.name); });
  if (stored_.empty()) return 0;
  if (scanned.empty()) scanned = {stored_.front()};
  if (stored_.has(scope_column_) && !scanned.has(scope_column_))
    scanned.push_back(stored_.named(scope_column_));
  const auto scope = scanned.find(scope_column_);
  Conformer conform(scratch_, scanned, compared_);
  int64_t count = 0;
  scan_live_rows(
      context_, source_, stored_, scanned,
      [&](const Batch& batch) {
        count += static_cast<int64_t>(batch.rows);
        const Batch rows = conform(batch);
        if (!scope) {
          visit(rows);
          return;
        }
        const auto is_kept = [&](size_t row) { return kept_scopes_.contains(batch[*scope].bytes(row)); };
        differences_->trust(filter(rows, is_kept));
        visit(filter(rows, std::not_fn(is_kept)));
      },
      settings_.at("run").at("key_ranges"));
  return count;
}

void Verify::add_expected(const Schema& written, const Batch& batch) {
  if (written != written_) conform_ = std::make_unique<Conformer>(scratch_, written_ = written, compared_);
  // A column's type may widen as its values come. The table cannot have a row that needs that.
  std::set<size_t> misfits;
  Batch rows = (*conform_)(batch, &misfits);
  rows = filter(rows, [&](size_t row) { return !misfits.contains(row); });
  misfits_ += std::ssize(misfits);
  const Batch unpaired = turn_pairs(rows, true);
  expected_rows_ += static_cast<int64_t>(rows.rows);
  pairs_ += static_cast<int64_t>(rows.rows - unpaired.rows);
  differences_->add_expected(unpaired);
}

Batch Verify::turn_pairs(const Batch& rows, bool to) {
  const auto hashes = hash_rows(rows);
  std::vector<bool> is_left(rows.rows);
  for (size_t row = 0; row < rows.rows; ++row) {
    const auto number = hashes_->find(hashes[row]);
    is_left[row] = !number || paired_[*number] == to;
    if (number) paired_[*number] = to;
  }
  return filter(rows, [&](size_t row) { return is_left[row]; });
}

void Verify::add_unmatched_stored_rows() {
  scan_stored([&](const Batch& rows) { differences_->add_stored(turn_pairs(rows, false)); });
}

void Verify::on_checkpoint(Event& event, const Output& /*out*/) {
  if (!differences_ || std::exchange(reported_, true)) return;
  if (!kept_scopes_.empty() && !stored_.empty() && !stored_.has(scope_column_)) {
    event.checkpoint =
        Json{{"skipped",
              "the source no longer has some of its rows, and the table lacks the column " + scope_column_}}
            .dump();
    return;
  }
  if (settings_.at("write") == "append" && stored_.has("header__change_oper")) {
    event.checkpoint = Json{{"skipped", "its table is a log of changes"}}.dump();
    return;
  }
  if (pairs_ < stored_rows_) add_unmatched_stored_rows();
  hashes_.reset();
  // Other datasets add rows to a shared table, and may overwrite these.
  const bool shared = settings_.at("run").at("shared");
  Json report{{"source_rows", expected_rows_}, {"target_rows", stored_rows_}};
  report.update(differences_->report({.extra_rows = shared || settings_.at("deletes") == "ignore",
                                      .other_values = shared,
                                      .values_for_nulls = settings_.at("on_null") == "keep"},
                                     most_examples_));
  for (const char* count : {"source_rows", "missing"})
    report[count] = report.at(count).get<int64_t>() + misfits_;
  if (const Json& history = settings_.at("history"); history.is_object()) {
    auto unversioned = text_list(history, "ignore");
    unversioned.push_back(history.value("from", ""));
    const Schema versioned = compared_.where([&](const Column& column) {
      return column.key > 0 || std::ranges::count(unversioned, column.name) == 0;
    });
    report["history"] = check_history(context_, scratch_, source_, versioned, most_examples_);
  }
  event.checkpoint = report.dump();
}

}  // namespace weir::compare
