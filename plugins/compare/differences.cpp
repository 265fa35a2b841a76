#include "plugins/compare/differences.hpp"

#include <format>

#include "plugins/compare/hash_columns.hpp"

namespace weir::compare {
namespace {

// The rows of a side that the other has no equal for, counting repeats.
std::string unmatched(const char* side, const char* sign) {
  return std::format(
      "(SELECT t.* FROM {0} AS t JOIN surplus USING (high, low) WHERE {1}n > 0 "
      "QUALIFY row_number() OVER (PARTITION BY high, low) <= {1}n)",
      side, sign);
}

}  // namespace

Differences::Differences(duck::Connection& scratch, Schema columns)
    : scratch_(scratch),
      columns_(std::move(columns)),
      aliases_(weir::numbered(columns_)),
      expected_(duck::fill(scratch, "expected", with_hash(aliases_))),
      stored_(duck::fill(scratch, "stored", with_hash(aliases_))),
      excused_(duck::fill(scratch, "excused", aliases_.key().empty() ? hash_columns() : aliases_.key())) {}

void Differences::add(duck::Appender& side, const Batch& rows) {
  if (rows.rows > 0) side.add(with_hashes(rows, hash_rows(rows)));
}

void Differences::excuse(const std::string& key) {
  const Json parts = parse_object(key);
  const Schema columns = columns_.key();
  BatchBuilder row(columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    // Only this source's rows are looked at, so its name need not be known.
    if (!parts.contains(columns[i].name)) {
      row[i].append_null();
    } else if (row[i].append_parsed(parts.at(columns[i].name).get<std::string>()) == Parsed::bad) {
      return;
    }
  }
  if (row.rows() > 0) excused_.add(row.finish());
}

void Differences::trust(const Batch& rows) {
  if (rows.rows == 0 || columns_.key().empty()) return;
  if (!trusted_) trusted_.emplace(duck::fill(scratch_, "trusted", aliases_.key()));
  trusted_->add(rows.select(columns_.indexes_of(columns_.key().names())));
}

void Differences::classify(Leniency leniency) {
  for (duck::Appender* side : {&expected_, &stored_, &excused_}) side->finish();
  scratch_.create_as("surplus",
                     "SELECT high, low, sum(n) AS n FROM (SELECT high, low, 1 AS n FROM expected UNION ALL "
                     "SELECT high, low, -1 FROM stored) GROUP BY ALL HAVING sum(n) <> 0");
  const Schema key = aliases_.key();
  const std::string differs = join(aliases_, " OR ", [&](const Column& column) {
    return std::format("({} AND {})",
                       leniency.values_for_nulls ? "e." + column.name + " IS NOT NULL" : "true",
                       duck::differs("e." + column.name, "s." + column.name, column.type));
  });
  const auto renamed = [&](const std::string& side) {
    return join(aliases_, ", ",
                [&](const Column& column) { return std::format("{0}.{1} AS {0}{1}", side, column.name); });
  };
  const std::string place = join(key.empty() ? aliases_ : key, ", ", [](const Column& column) {
    return std::format("coalesce(e.{0}, s.{0}) AS {0}", column.name);
  });
  // Without a key no rows pair up, and the hashes that are left are all unequal.
  scratch_.create_as(
      "found",
      std::format(
          "SELECT CASE WHEN s.high IS NULL THEN 'missing' WHEN e.high IS NULL THEN 'extra' ELSE 'changed' "
          "END AS difference, {}, {}, {} FROM {} AS e FULL JOIN {} AS s ON {} "
          "WHERE CASE WHEN s.high IS NULL THEN true WHEN e.high IS NULL THEN {} ELSE {} AND ({}) END",
          renamed("e"), renamed("s"), place, unmatched("expected", ""), unmatched("stored", "-"),
          duck::all_equal(key.empty() ? hash_columns() : key, "e", "s"), !leniency.extra_rows,
          !leniency.other_values, differs));
  if (trusted_) {
    trusted_->finish();
    scratch_.execute("DELETE FROM found USING trusted WHERE " + duck::all_equal(key, "found", "trusted"));
  }
  if (excused_.rows() == 0) return;
  const Schema known = key.where(
      [&](const Column& part) { return scratch_.count("excused WHERE " + part.name + " IS NOT NULL") > 0; });
  if (!known.empty())
    scratch_.execute("DELETE FROM found USING excused WHERE difference = 'extra' AND " +
                     duck::all_equal(known, "found", "excused"));
}

Json Differences::example(const Batch& found, size_t row, bool keeps_values) const {
  const std::string difference = found[0].text(row);
  const auto cell = [&](size_t side, size_t column) {
    const Array& values = found[1 + (side * columns_.size()) + column];
    return values.is_null(row) ? Json() : Json(values.text(row));
  };
  Json key = Json::object();
  std::array values{Json::object(), Json::object()};
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].key > 0) {
      key[columns_[i].name] = cell(difference == "extra" ? 1 : 0, i);
    } else if (difference != "changed" ||
               (cell(0, i) != cell(1, i) && !(keeps_values && cell(0, i).is_null()))) {
      for (const size_t side : {0U, 1U}) values.at(side)[columns_[i].name] = cell(side, i);
    }
  }
  return {{"difference", difference},
          {"key", key},
          {"source", difference == "extra" ? Json() : values[0]},
          {"target", difference == "missing" ? Json() : values[1]}};
}

Json Differences::report(Leniency leniency, size_t most_examples) {
  classify(leniency);
  Schema columns{{"difference", Kind::text}};
  for (const char* side : {"e", "s"}) {
    for (const Column& column : aliases_) columns.emplace_back(side + column.name, column.type);
  }
  Json report{{"missing", 0}, {"changed", 0}, {"extra", 0}, {"examples", Json::array()}};
  for (const auto& row : scratch_.rows("SELECT difference, count(*) FROM found GROUP BY ALL ORDER BY ALL")) {
    report[row[0]] = parse_number<int64_t>(row[1]).value_or(0);
    scratch_.query(
        std::format("SELECT {} FROM found WHERE difference = '{}' ORDER BY {} LIMIT {}",
                    duck::name_list(columns), row[0],
                    duck::name_list(aliases_.key().empty() ? aliases_ : aliases_.key()), most_examples),
        columns, [&](const Batch& found) {
          for (size_t i = 0; i < found.rows; ++i)
            report["examples"].push_back(example(found, i, leniency.values_for_nulls));
        });
  }
  return report;
}

}  // namespace weir::compare
