#include "plugins/watermark/position.hpp"

namespace weir::watermark {
namespace {

std::optional<std::string> optional_text(const Json& object, const std::string& name) {
  const Json value = object.value(name, Json());
  if (value.is_null()) return std::nullopt;
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Json to_json(const RowCount& count) { return {{"rows", count.rows}, {"key_sum", count.sum}}; }

}  // namespace

RowCount row_count_in(const Json& facts) { return {facts.at("rows"), facts.value("key_sum", uint64_t{0})}; }

Position::Position(const std::string& checkpoint) {
  const Json stored = parse_checkpoint(checkpoint, 1);
  loading = stored.value("loading", false);
  cap = optional_text(stored, "cap");
  started = !checkpoint.empty() && !loading;
  value = optional_text(stored, "position");
  type = stored.value("type", "");
  first_columns = text_list(stored, "first_columns");
  if (const Json kept = stored.value("window", Json()); kept.is_object())
    window = {optional_text(kept, "from"), optional_text(kept, "greatest"), kept.at("columns")};

  hold = optional_text(stored, "hold");
  moved_at = stored.value("moved_at", moved_at);
  const Json floors = stored.value("open", Json::object());
  for (const auto& floor : floors.items()) open[floor.key()] = optional_text(floors, floor.key());

  // A position that was set by hand has no other member.
  predates_checks = stored.contains("type") && !stored.contains("instance");
  greatest = predates_checks ? value : optional_text(stored, "greatest");
  instance = stored.value("instance", "");
  witnesses = stored.value("witnesses", witnesses);
  doubt = stored.value("doubt", "");

  if (const Json kept = stored.value("counts", Json()); kept.is_object())
    counts = {row_count_in(kept.at("source")), row_count_in(kept.at("table")), kept.at("changes")};
  drops_rows = stored.value("drops_rows", false);
  may_lack_rows = stored.value("may_lack_rows", false);
  unloadable = stored.value("unloadable", "");
  keys_compared_at = stored.value("keys_compared_at", keys_compared_at);
}

std::string Position::to_checkpoint() const {
  Json stored{{"version", 1},
              {"position", value},
              {"type", type},
              {"first_columns", first_columns},
              {"hold", hold},
              {"moved_at", moved_at},
              {"open", open},
              {"greatest", greatest},
              {"instance", instance},
              {"witnesses", witnesses},
              {"doubt", doubt},
              {"drops_rows", drops_rows},
              {"may_lack_rows", may_lack_rows},
              {"unloadable", unloadable},
              {"keys_compared_at", keys_compared_at}};
  if (loading) stored.update({{"loading", true}, {"cap", cap}});
  if (window) {
    stored["window"] = {{"from", window->from}, {"greatest", window->greatest}, {"columns", window->columns}};
  }
  if (counts)
    stored["counts"] = {
        {"source", to_json(counts->source)}, {"table", to_json(counts->table)}, {"changes", counts->changes}};
  return stored.dump();
}

void Position::forget_value() {
  value.reset();
  hold.reset();
}

}  // namespace weir::watermark
