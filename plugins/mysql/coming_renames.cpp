#include "plugins/mysql/coming_renames.hpp"

namespace weir::mysql {

void ComingRenames::pass(const Gtid& gtid) {
  std::erase_if(steps_, [&](const auto& step) { return step.first == gtid; });
}

std::string ComingRenames::present_name(std::string name) const {
  for (const auto& [gtid, renames] : steps_) {
    if (const auto found = renames.find(lower_case(name)); found != renames.end()) name = found->second;
  }
  return name;
}

class RenameFinder::Scan final : public LogReader {
 public:
  explicit Scan(RenameFinder& finder) : LogReader(finder.binlog_, finder.charsets_), finder_(finder) {}

  void run(const LogEnd& end) {
    start(finder_.to_);
    while (!has_reached(end)) take_next_event();
    finder_.to_.add(reached());
  }

 private:
  // A migration is a transaction of its own.
  bool needs_current() override { return !current().has_begun && !finder_.to_.contains(current().gtid); }
  void find_prepared(const std::string& /*name*/) override {}

  void take_alterations(std::span<Alteration> alterations) override {
    for (Alteration& one : alterations) {
      if (one.kind == Alteration::Kind::altered || one.kind == Alteration::Kind::replaced)
        finder_.found_.emplace_back(current().gtid, binlog_.folded(std::move(one)));
    }
  }

  RenameFinder& finder_;
};

ComingRenames RenameFinder::find(const Position& position, const TableFacts& table) {
  const auto names = table.columns().names();
  const auto is_new = [&](const std::string& name) {
    const DefinedColumn* known = position.definition.find(name);
    return known == nullptr || known->name != name;
  };
  // A column that is only added needs no look.
  if (std::ranges::none_of(names, is_new) || position.definition.is_within(names)) return {};
  if (!from_ || !position.gtids.contains(*from_) || !to_.contains(position.gtids)) {
    from_ = to_ = position.gtids;
    found_.clear();
  }
  if (const LogEnd end = binlog_.end(); !to_.contains(end.gtids)) Scan(*this).run(end);

  ComingRenames coming;
  Definition definition = position.definition;
  const TableName own = binlog_.folded(table.name);
  for (const auto& [gtid, alteration] : found_) {
    if (position.gtids.contains(gtid) || !(alteration.concerns(own) || alteration.table.is_shadow_of(own)))
      continue;
    for (Renames& renames : definition.take(alteration, own).renames) coming.add(gtid, std::move(renames));
  }
  return coming;
}

}  // namespace weir::mysql
