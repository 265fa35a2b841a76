#include "plugins/apply/change_log.hpp"

#include <weir/builder.hpp>

#include <format>

namespace weir::apply {

void ChangeLog::add(const std::string& select) {
  const std::string rows =
      std::format("SELECT {}, n, op, seq, time FROM ({})", duck::name_list(layout_.all()), select);
  if (std::exchange(has_rows_, true)) {
    shop_.scratch->execute("INSERT INTO logged " + rows);
  } else {
    shop_.scratch->create_as("logged", rows);
  }
}

std::string ChangeLog::unheld(const Destination& table, Skip skip) {
  if (skip == Skip::nothing) return "logged";
  auto wanted = layout_.with_aliases(layout_.columns());
  wanted.push_back({{change_sequence_column, Kind::text}, "seq"});
  wanted.push_back({{change_operation_column, Kind::text}, "op"});
  const bool by_values =
      skip == Skip::same_sequence_or_values && shop_.scratch->count("logged WHERE seq IS NULL") > 0;
  table.load("held", wanted,
             by_values ? std::nullopt
                       : shop_.match_for("SELECT DISTINCT seq FROM logged WHERE seq IS NOT NULL",
                                         {{change_sequence_column, Kind::text}}));
  // A delete is told by its key alone.
  const std::string values =
      join(layout_.aliased([&](const Column& column) { return layout_.in_feed(column); }), ", ",
           [&](const Column& column) {
             return std::format("{0} := CASE WHEN {1} OR op <> 'D' THEN {0} END", column.name,
                                column.key > 0 || layout_.key().empty());
           });
  const std::string same = std::format("struct_pack(gone := op = 'D', {})", values);
  const std::string first = std::format(
      "SELECT *, {} AS same FROM logged QUALIFY seq IS NULL OR row_number() OVER (PARTITION BY seq, same "
      "ORDER BY n) = 1",
      same);
  const std::string held = std::format("(SELECT seq, {} AS same FROM held) AS h", same);
  return std::format(
      "(SELECT l.* FROM ({}) AS l ANTI JOIN {} ON l.same IS NOT DISTINCT FROM h.same AND (l.seq = h.seq OR "
      "({} AND l.seq IS NULL)))",
      first, held, by_values);
}

int64_t ChangeLog::append(Destination& table, Skip skip, const Output& out) {
  if (!has_rows_) return 0;
  Memory& memory = shop_.memory;
  // A change without a sequence gets one that sorts after all that are stored, and before the feed's next.
  const std::string made = std::format(
      "{} || lpad(({} + sum((seq IS NULL)::INT) OVER (ORDER BY n ROWS UNBOUNDED PRECEDING))::VARCHAR, 20, "
      "'0')",
      duck::literal(memory.sequence), memory.numbered_changes);
  std::map<std::string, std::string> others{
      {change_sequence_column, std::format("coalesce(seq, {})", made)},
      {change_operation_column, "op"},
      {change_time_column, std::format("coalesce(time, {})", shop_.settings.now_sql())}};
  if (table.columns().has(load_column) && !shop_.settings.loads.empty() &&
      shop_.scratch->count("logged") > 0) {
    others[load_column] = std::to_string(shop_.take_load_number());
  }
  const int64_t written =
      table.write_from(out, WEIR_WRITE_APPEND, unheld(table, skip) + " AS change ORDER BY n",
                       layout_.values_in("change", others));
  written_ = written_ || written > 0;
  return written;
}

void ChangeLog::finish() {
  if (std::exchange(written_, false)) {
    const auto found = shop_.scratch->rows("SELECT max(seq), count(*) - count(seq) FROM logged").at(0);
    shop_.memory.sequence = std::max(shop_.memory.sequence, found[0]);
    shop_.memory.numbered_changes += parse_number<int64_t>(found[1]).value_or(0);
  }
  has_rows_ = false;
}

}  // namespace weir::apply
