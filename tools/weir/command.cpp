#include "tools/weir/command.hpp"

#include <iostream>

namespace weir::cli {

Invocation::Invocation(std::vector<std::string> operands,
                       std::map<std::string, std::vector<std::string>> flags, const core::Cancellation& stop)
    : operands_(std::move(operands)),
      flags_(std::move(flags)),
      stop_(stop),
      registry_(values("plugin-path")) {}

std::vector<std::string> Invocation::values(const std::string& flag) const {
  return has(flag) ? flags_.at(flag) : std::vector<std::string>();
}

std::optional<std::string> Invocation::value(const std::string& flag) const {
  return has(flag) ? std::optional(flags_.at(flag).back()) : std::nullopt;
}

core::Filter Invocation::filter(const std::string& dataset) const {
  return {dataset.empty() ? values("dataset") : std::vector{dataset}, values("source")};
}

core::Manifest Invocation::manifest(size_t operand) {
  return core::load_manifest(operands_.at(operand), registry_);
}

std::unique_ptr<core::Session> Invocation::open(core::Manifest manifest, core::Access access) {
  pipeline_ = manifest.name;
  return std::make_unique<core::Session>(std::move(manifest), registry_, stop_, access);
}

void Invocation::print(const Json& json, const std::string& text) const {
  std::cout << (has("json") ? json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n" : text)
            << std::flush;
}

Flag dataset_flag() {
  return {"dataset", "PATTERN", "only the datasets that match; % is the wildcard (repeatable)"};
}
Flag source_flag() { return {"source", "NAME", "only this one of 'sources' (repeatable)"}; }

}  // namespace weir::cli
