#include "plugins/watermark/key_comparison.hpp"

#include <format>

#include "plugins/lib/columns/live_rows.hpp"
#include "plugins/lib/sql_client/counted_rows.hpp"

namespace weir::watermark {
namespace {

int64_t number_in(const std::string& text) { return parse_number<int64_t>(text).value_or(0); }

std::optional<std::string> text_of(const std::optional<int64_t>& number) {
  return number ? std::optional(std::to_string(*number)) : std::nullopt;
}

}  // namespace

KeyComparison::KeyComparison(const Context& context, duck::Scratch& scratch, const std::string& source,
                             Schema columns, const std::string& watermark, const Schema& stored)
    : scratch_(scratch),
      columns_(std::move(columns)),
      aliases_(weir::numbered(columns_)),
      watermark_(aliases_[columns_.index_of(watermark)]),
      seen_(duck::fill(*scratch, "seen", aliases_)),
      excused_(duck::fill(*scratch, "excused", aliases_.key())) {
  const Schema scanned = stored.select(columns_.names());
  auto rows = duck::fill(*scratch, "scanned", weir::numbered(scanned));
  scan_live_rows(context, source, stored, scanned, [&](const Batch& batch) { rows.add(batch); });
  rows.finish();
  stored_rows_ = rows.rows();
  const std::string values = join(aliases_, ", ", [](const Column& column) {
    return std::format("TRY_CAST({0} AS {1}) AS {0}", column.name, duck::arrow_type(column.type));
  });
  scratch_->execute("CREATE OR REPLACE TEMP VIEW stored AS SELECT " + values + " FROM scanned");
  scratch_->create_as("compared", "FROM stored WHERE false");
}

void KeyComparison::read_all_keys() {
  scratch_->execute("DELETE FROM compared; DELETE FROM seen");
  to_read_ = {Span()};
}

std::string KeyComparison::within(const Span& span) const {
  const std::string key = aliases_.key().front().name;
  return (span.least ? std::format("{} >= {}", key, *span.least) : "true") +
         (span.greatest ? std::format(" AND {} <= {}", key, *span.greatest) : "");
}

void KeyComparison::look_into(const Span& span, RowCount source) {
  // Reading so many keys takes about as long as the counts that would find one difference among them.
  constexpr int64_t keys_per_difference = 20'000;
  constexpr int parts = 8;
  if (source.agrees_with(span.stored)) return;
  std::vector<std::vector<std::string>> starts;
  if (std::max<int64_t>(1, std::abs(source.rows - span.stored.rows)) <
      span.stored.rows / keys_per_difference) {
    starts = scratch_->rows(std::format(R"(
        WITH keys AS NOT MATERIALIZED (SELECT {}::BIGINT AS k FROM stored WHERE {})
        SELECT count(*), sum(k)::VARCHAR, min(k)
        FROM keys, (SELECT min(k)::DOUBLE AS least, max(k)::DOUBLE - least + 1 AS width FROM keys)
        WHERE k IS NOT NULL GROUP BY floor((k - least) / width * {}) ORDER BY 3)",
                                        aliases_.key().front().name, within(span), parts));
  }
  if (starts.size() < 2) {
    to_read_.push_back(span);
    return;
  }
  for (size_t i = 0; i < starts.size(); ++i) {
    to_count_.push_back({i > 0 ? number_in(starts[i][2]) : span.least,
                         i + 1 < starts.size() ? number_in(starts[i + 1][2]) - 1 : span.greatest,
                         parse_row_count(starts[i])});
  }
}

Selection KeyComparison::next_read() {
  counts_ = !to_count_.empty();
  auto& spans = counts_ ? to_count_ : to_read_;
  span_ = spans.front();
  spans.pop_front();
  counted_.reset();
  Selection read{.flags = counts_ ? WEIR_SELECTION_COUNT_ONLY : 0U, .columns = columns_.names()};
  const Column key = columns_.key().front();
  if (span_.least || span_.greatest)
    read.range = {key.name, key.type, text_of(span_.least), text_of(span_.greatest)};
  return read;
}

void KeyComparison::add(const Batch& rows) {
  if (counts_) return;
  // A source may give more than the range.
  const Array& keys = rows[columns_.index_of(columns_.key().front().name)];
  seen_.add(filter(rows, [&](size_t row) {
    return (!span_.least || keys.integer(row) >= *span_.least) &&
           (!span_.greatest || keys.integer(row) <= *span_.greatest);
  }));
}

void KeyComparison::end_read() {
  if (!counts_) {
    scratch_->execute("INSERT INTO compared FROM stored WHERE " + within(span_));
  } else if (counted_) {
    look_into(span_, *counted_);
  } else {
    to_read_.push_back(span_);
  }
}

KeyComparison::Findings KeyComparison::compare(const std::optional<std::string>& start_at,
                                               const std::optional<std::string>& cap) {
  seen_.finish();
  excused_.finish();
  const Schema key = aliases_.key();
  const auto beyond = [&](const char* side, const std::optional<std::string>& bound) {
    const Type type = watermark_.type.is_text() ? Kind::text : watermark_.type;
    return bound ? std::format("s.mark {} {}", side, duck::value_literal(type, *bound)) : "false";
  };
  const std::string either = join(key, ", ", [](const Column& column) {
    return std::format("coalesce(s.{0}, t.{0}) AS {0}", column.name);
  });
  const std::string lacks_key =
      join(key, " OR ", [](const Column& column) { return "s." + column.name + " IS NULL"; });
  // Of the rows that share a key, the table holds one.
  const std::string differences =
      std::format(R"(
      SELECT {0}, s.mark, coalesce(s.n, 0) AS n,
        CASE WHEN s.n IS NULL THEN 'gone' WHEN {1} OR {2} THEN 'left out' WHEN {3} THEN NULL WHEN t.held IS NULL THEN 'missing'
             WHEN s.mark < t.{4} THEN 'older' WHEN s.mark IS DISTINCT FROM t.{4} THEN 'changed' END AS difference
      FROM (SELECT {5}, max({4}) AS mark, count(*) AS n FROM seen GROUP BY ALL) AS s
      FULL JOIN (SELECT *, true AS held FROM compared) AS t ON {6} WHERE difference IS NOT NULL OR s.n > 1)",
                  either, lacks_key, beyond("<", start_at), beyond(">", cap), watermark_.name,
                  duck::name_list(key), duck::all_equal(key, "s", "t"));
  scratch_->create_as("found", differences);
  scratch_->execute("DELETE FROM found USING excused WHERE difference = 'gone' AND " +
                    duck::all_equal(key, "found", "excused"));

  Findings found{.stored = stored_rows_, .left_out = excused_.rows()};
  for (const auto& row : scratch_->rows(
           "SELECT difference, count(*), sum(greatest(n - 1, 0))::BIGINT FROM found GROUP BY ALL")) {
    const int64_t keys = number_in(row[1]);
    found.left_out += number_in(row[2]) + (row[0] == "left out" ? keys : 0);
    if (row[0] == "gone") found.gone = keys;
    if (row[0] == "missing") found.missing = keys;
    if (row[0] == "changed") found.changed = keys;
    if (row[0] == "older") found.older = keys;
  }
  scratch_->query(
      std::format(
          "SELECT min(mark), max(mark), coalesce(bit_xor(hash({}, mark)), 0)::VARCHAR FROM found WHERE {}",
          duck::name_list(key), wanted),
      {{"least", watermark_.type}, {"greatest", watermark_.type}, {"hash", Kind::text}},
      [&](const Batch& batch) {
        if (!batch[0].is_null(0)) found.least = batch[0].text(0);
        if (!batch[1].is_null(0)) found.greatest = batch[1].text(0);
        found.hash = batch[2].text(0);
      });
  return found;
}

void KeyComparison::visit_keys(const std::string& condition, const BatchVisitor& visit) {
  const Schema key = aliases_.key();
  // A stored key that the source's type cannot hold has become NULL.
  const std::string known =
      join(key, " AND ", [](const Column& column) { return column.name + " IS NOT NULL"; });
  scratch_->query(std::format("SELECT {} FROM found WHERE {} AND {}", duck::name_list(key), condition, known),
                  columns_.key(), visit);
}

}  // namespace weir::watermark
