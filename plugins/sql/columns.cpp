// The steps `rename` and `drop`, which touch no values.
#include "plugins/sql/step.hpp"

namespace weir::sql {
namespace {

// Gives data columns new names, or with "" drops them, along with the change columns that are about them.
class Reshape : public Step {
 public:
  Reshape(Binding& binding, std::map<std::string, std::string> names) : names_(std::move(names)) {
    const Schema input = std::exchange(binding.schema, {});
    for (size_t i = 0; i < input.size(); ++i) {
      Column column = input[i];
      column.name = new_name(column.name);
      if (column.name.empty()) continue;
      if (names_.contains(input[i].name)) {
        if (column.describes_change()) throw config_error("the name " + shown(column.name) + " is reserved");
        column.metadata[WEIR_META_ORIGIN] = origin_of(input, {input[i].name});
        column.metadata.erase(WEIR_META_RENAMED_FROM);
      }
      if (binding.schema.has(column.name))
        throw config_error("two columns would be named " + shown(column.name));
      kept_.push_back(i);
      binding.schema.push_back(std::move(column));
    }
    if (binding.schema.data().empty()) throw config_error("no column would be left");
  }

  Batch apply(const Batch& batch, const Output& /*out*/) override { return batch.select(kept_); }

  void follow_key(Json& key) const override {
    Json renamed = Json::object();
    for (const auto& [name, value] : key.items()) renamed[new_name(name)] = value;
    key = std::move(renamed);
  }

 private:
  std::string new_name(const std::string& name) const {
    for (const std::string prefix : {WEIR_COLUMN_OLD_PREFIX, WEIR_COLUMN_UNCHANGED_PREFIX, ""}) {
      const auto found = name.starts_with(prefix) ? names_.find(name.substr(prefix.size())) : names_.end();
      if (found != names_.end()) return found->second.empty() ? "" : prefix + found->second;
    }
    return name;
  }

  std::map<std::string, std::string> names_;
  std::vector<size_t> kept_;
};

}  // namespace

std::unique_ptr<Step> rename_step(Binding& binding, const Json& names) {
  const Schema data = binding.schema.data();
  std::map<std::string, std::string> exact;
  for (const auto& [former, name] : names.items()) {
    if (name.get<std::string>().empty()) throw config_error("the new name of " + shown(former) + " is empty");
    exact[column_for("", data, former).name] = name;
  }
  return std::make_unique<Reshape>(binding, std::move(exact));
}

std::unique_ptr<Step> drop_step(Binding& binding, const std::vector<std::string>& names) {
  const Schema data = binding.schema.data();
  std::map<std::string, std::string> exact;
  for (const auto& name : names) {
    const Column column = column_for("", data, name);
    if (column.key > 0)
      throw config_error(shown(name) + " is part of the key; keep it, or name another 'key' ([] for none)");
    exact[column.name] = "";
  }
  return std::make_unique<Reshape>(binding, std::move(exact));
}

}  // namespace weir::sql
