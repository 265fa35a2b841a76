// The step for a feed without a key. See WEIR_SELECTION_KEYLESS.
#include <format>

#include "plugins/apply/commit.hpp"
#include "plugins/apply/steps.hpp"

namespace weir::apply {
namespace {

// Every target can compare these, and by a rule that a row meets again when it is deleted.
bool can_match(const Column& column) {
  // The native type of a text may have no equality, or one by which 1.0 is 1.00.
  const bool is_other_type = column.type.is_text() && column.metadata.contains(WEIR_META_SYSTEM) &&
                             !column.meta(WEIR_META_NATIVE).starts_with("character");
  return !column.type.is_float() && column.type != Kind::json && column.type != Kind::binary &&
         !column.type.is_extended() && !is_other_type;
}

Aliases fed_columns(const Commit& commit) {
  return commit.layout.aliases_where([&](const Column& one) { return commit.layout.in_feed(one); });
}

// Floats go as text, since 0 equals -0.
std::string content_sql(const Commit& commit) {
  const auto member = [](const AliasedColumn& one) {
    return std::format("{0} := {0}{1}", one.alias, one.column.type.is_float() ? "::VARCHAR" : "");
  };
  return "struct_pack(" + join(fed_columns(commit), ", ", member) + ")";
}

// Matches at least the rows that go, by columns in which none of them is NULL. Texts cost more to compare, so they
// come last.
std::optional<Match> match_deleted(Commit& commit) {
  const Aliases fed = fed_columns(commit);
  const auto unmatchable = commit.scratch().rows(commit.query("write_net_rows/unmatchable")).at(0);
  Aliases usable;
  for (size_t i = 0; i < fed.size(); ++i) {
    const Schema& stored = commit.tables.main->stored();
    const Column& column = fed[i].column;
    if (unmatchable[i] == "0" && can_match(column) && stored.has(column.name) &&
        stored.named(column.name).type == column.type && can_match(stored.named(column.name)))
      usable.push_back(fed[i]);
  }
  constexpr size_t most_columns = 8;
  std::ranges::stable_partition(usable,
                                [](const AliasedColumn& one) { return one.column.type != Kind::text; });
  usable.resize(std::min(usable.size(), most_columns));
  if (usable.empty()) return std::nullopt;
  Schema columns;
  for (const AliasedColumn& one : usable) columns.emplace_back(one.column.name, one.column.type);
  return commit.dataset.match_for(
      std::format("SELECT DISTINCT {} FROM net WHERE deleted", join(usable, ", ", &AliasedColumn::alias)),
      columns);
}

}  // namespace

void write_net_rows(Commit& commit) {
  TargetTable& main = *commit.tables.main;
  const auto& truncates = commit.spool.snapshots();
  commit.variables["content"] = content_sql(commit);
  commit.run("write_net_rows/count",
             {{"since", std::to_string(truncates.empty() ? 0 : truncates.back().end * 2)}});
  const int64_t deleted = commit.scratch().count("net WHERE deleted");
  const auto match = deleted > 0 && truncates.empty() ? match_deleted(commit) : no_rows();
  main.load("matched", commit.layout.aliases(), match);
  commit.run("write_net_rows/pair");
  if (commit.scratch().count(commit.query("write_net_rows/missing")) > 0)
    commit.dataset.ask_for_backfill("its table lacks a row that the source has deleted");
  if (!match || !truncates.empty()) {
    main.clear(commit.out);
  } else if (match->rows.rows > 0) {
    main.remove(commit.out, *match);
  }
  commit.write(main, WEIR_WRITE_APPEND, "write_net_rows/appends");
  if (truncates.empty())
    commit.counts = Counts{.inserted = commit.scratch().count("net") - deleted, .deleted = deleted};
}

}  // namespace weir::apply
