#include "plugins/mysql/position.hpp"

namespace weir::mysql {
namespace {

GtidSet gtids_from(const Json& text, Flavour flavour) {
  if (auto gtids = GtidSet::parse(text.get<std::string>(), flavour)) return std::move(*gtids);
  throw config_error("the position " + text.dump() + " is not a set of this server's GTIDs, such as " +
                     (flavour == Flavour::mysql ? "@@gtid_executed" : "@@gtid_binlog_state") +
                     " gives; if the url leads to another server, run with --reload");
}

}  // namespace

Position::Position(const std::string& checkpoint, Flavour flavour) try {
  const Json stored = parse_checkpoint(checkpoint, 1);
  gtids = gtids_from(stored.at("position"), flavour);
  read_from(stored);
  if (stored.contains("witness")) {
    const Json& last = stored.at("witness");
    witness = {{last.at("source"), last.at("number")}, last.at("time")};
  }
  time = stored.value("time", time);
  for (const Json& load : stored.value("later_loads", Json::array()))
    later_loads.snapshots.emplace_back(load.at(0), gtids_from(load.at(1), flavour));
  definition = stored.value("definition", definition);
  if (stored.contains("creation")) creation = {stored.at("creation").at(0), stored.at("creation").at(1)};
  failure = stored.value("failure", "");
  unlogged = stored.value("unlogged", "");
  next_mending = stored.value("next_mending", next_mending);
} catch (const Json::exception&) {
  throw capture::foreign_checkpoint_error();
}

std::string Position::to_checkpoint() const {
  Json stored{{"version", 1}, {"position", gtids.text()}, {"time", time}, {"definition", definition}};
  write_to(stored);
  if (witness)
    stored["witness"] = {
        {"source", witness->gtid.source}, {"number", witness->gtid.number}, {"time", witness->time}};
  for (const auto& [after, snapshot] : later_loads.snapshots)
    stored["later_loads"].push_back(Json::array({after, snapshot.text()}));
  if (!creation.time.empty()) stored["creation"] = Json::array({creation.server, creation.time});
  if (!failure.empty()) stored["failure"] = failure;
  if (!unlogged.empty()) stored["unlogged"] = unlogged;
  if (next_mending != 0) stored["next_mending"] = next_mending;
  return stored.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace weir::mysql
