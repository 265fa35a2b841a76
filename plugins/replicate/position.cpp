#include "plugins/replicate/position.hpp"

namespace weir::replicate {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Load, number, first, started, written)

Position::Position(const std::string& checkpoint) {
  const Json stored = parse_checkpoint(checkpoint, 1);
  if (stored.empty()) return;
  try {
    file = stored.at("position");
    consumed = stored.at("consumed");
    step = stored.at("step");
    stored.at("load").get_to(load);
    for (const Json& one : stored.at("columns"))
      columns.emplace_back(one.at(0), parse_type(one.at(1).get<std::string>()), one.at(2));
    table_version = stored.at("table_version");
    source_table = stored.at("source_table");
    sequence = stored.at("sequence");
    truncated = stored.at("truncated");
    last_written = stored.at("last_written");
    if (!stored.contains("before")) return;
    before = BeforeImage{stored.at("before").at("sequence")};
    for (const Json& hex : stored.at("before").at("key"))
      before->key.push_back(hex.is_null() ? std::nullopt : parse_hex(hex.get<std::string>()));
  } catch (const Json::exception& error) {
    throw config_error(std::string("the position is not one that this source made: ") + error.what());
  }
}

std::string Position::to_checkpoint() const {
  Json stored{{"version", 1},
              {"position", file},
              {"consumed", consumed},
              {"step", step},
              {"load", load},
              {"columns", Json::array()},
              {"table_version", table_version},
              {"source_table", source_table},
              {"sequence", sequence},
              {"truncated", truncated},
              {"last_written", last_written}};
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
