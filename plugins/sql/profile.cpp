#include "plugins/sql/profile.hpp"

#include <format>

namespace weir::sql {
namespace {

Schema statistics() {
  return {{"column", Kind::text},   {"type", Kind::text},        {"rows", Kind::int64},
          {"nulls", Kind::int64},   {"distinct", Kind::int64},   {"least", Kind::text},
          {"greatest", Kind::text}, {"most_common", Kind::text}, {"most_common_rows", Kind::int64}};
}

}  // namespace

void Profile::on_schema(const Schema& schema, uint32_t /*flags*/, const Output& out) {
  report(out);
  schema_ = schema;
  rows_ = std::make_unique<duck::Appender>(duck::fill(*scratch_, "profiled", weir::numbered(schema)));
  out.schema(statistics());
}

void Profile::on_rows(const Batch& batch, const Output& /*out*/) {
  if (!rows_) throw config_error("a profile is of one whole read, but more rows followed its end");
  rows_->add(batch);
}

void Profile::on_other(const Event& event, const Output& out) {
  if (event.kind == WEIR_EVENT_SNAPSHOT_END) report(out);
  out.emit(event);
}

void Profile::report(const Output& out) {
  if (!rows_) return;
  rows_->finish();
  const int64_t rows = rows_->rows();
  BatchBuilder result(statistics());
  for (size_t i = 0; i < schema_.size(); ++i) {
    // Of equally common values, the least.
    const std::string query = std::format(R"(
        SELECT {1} - coalesce(sum(n), 0)::BIGINT, count(*), min(v), max(v), arg_min(v, (-n, v)), coalesce(max(n), 0)
        FROM (SELECT c{0} AS v, count(*) AS n FROM profiled WHERE c{0} IS NOT NULL GROUP BY ALL))",
                                          i, rows);
    const auto found = scratch_->rows(query).at(0);
    const auto value = [&](size_t at) { return found[1] != "0" ? std::optional(found[at]) : std::nullopt; };
    result.append_row({schema_[i].name, type_name(schema_[i].type), std::to_string(rows), found[0], found[1],
                       value(2), value(3), value(4), found[5]});
  }
  rows_.reset();
  out.rows(result.finish());
}

}  // namespace weir::sql
