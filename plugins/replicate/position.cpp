#include "plugins/replicate/position.hpp"

namespace weir::replicate {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Load, number, first, started, written)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, consumed, step, load, table_version, source_table, sequence,
                                   truncated, last_written)

Position::Position(const std::string& checkpoint) {
  const Json stored = parse_checkpoint(checkpoint, 1);
  if (stored.empty()) return;
  try {
    stored.get_to(*this);
    file = stored.at("position");
    for (const Json& one : stored.at("columns"))
      columns.emplace_back(one.at(0), parse_type(one.at(1).get<std::string>()), one.at(2));
    if (!stored.contains("before")) return;
    before = BeforeImage{stored.at("before").at("sequence")};
    for (const Json& hex : stored.at("before").at("key"))
      before->key.push_back(hex.is_null() ? std::nullopt : parse_hex(hex.get<std::string>()));
  } catch (const Json::exception& error) {
    throw config_error(std::string("the position is not one that this source made: ") + error.what());
  }
}

std::string Position::to_checkpoint() const {
  Json stored{{"version", 1}, {"position", file}, {"columns", Json::array()}};
  stored.update(*this);
  for (const Column& column : columns)
    stored.at("columns").push_back(Json::array({column.name, type_name(column.type), column.key}));
  if (before) {
    stored["before"] = {{"sequence", before->sequence}, {"key", Json::array()}};
    for (const auto& text : before->key)
      stored.at("before").at("key").push_back(text ? Json(to_hex(*text)) : Json());
  }
  return stored.dump();
}

}  // namespace weir::replicate
