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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Position, type, first_columns, moved_at, instance, witnesses,
                                                doubt, drops_rows, may_lack_rows, unloadable,
                                                keys_compared_at)

Position::Position(const std::string& checkpoint) {
  const Json stored = parse_checkpoint(checkpoint, 1);
  stored.get_to(*this);
  loading = stored.value("loading", false);
  cap = optional_text(stored, "cap");
  started = !checkpoint.empty() && !loading;
  value = optional_text(stored, "position");
  if (const Json kept = stored.value("window", Json()); kept.is_object())
    window = {optional_text(kept, "from"), optional_text(kept, "greatest"), kept.at("columns")};

  hold = optional_text(stored, "hold");
  const Json floors = stored.value("open", Json::object());
  for (const auto& floor : floors.items()) open[floor.key()] = optional_text(floors, floor.key());

  // A position that was set by hand has no other member.
  predates_checks = stored.contains("type") && !stored.contains("instance");
  greatest = predates_checks ? value : optional_text(stored, "greatest");

  if (const Json kept = stored.value("counts", Json()); kept.is_object())
    counts = {row_count_in(kept.at("source")), row_count_in(kept.at("table")), kept.at("changes")};
}

std::string Position::to_checkpoint() const {
  Json stored{{"version", 1}, {"position", value}, {"hold", hold}, {"open", open}, {"greatest", greatest}};
  stored.update(*this);
  if (loading) stored.update({{"loading", true}, {"cap", cap}});
  if (window)
    stored["window"] = {{"from", window->from}, {"greatest", window->greatest}, {"columns", window->columns}};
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
