#include "plugins/postgres/definition.hpp"

#include <format>

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/columns/widening.hpp"

namespace weir::postgres {
namespace {

std::string short_hash(std::string_view text) { return std::format("{:x}", hash_text(text)[0]); }

}  // namespace

Definition::Definition(const TableFacts& table)
    : file_(table.file), last_number_(table.last_number), versions_(short_hash(table.versions)) {
  for (const Attribute& attribute : table.attributes) {
    types_[attribute.number] = type_name(attribute.field.column.type);
    if (!attribute.spelling.empty())
      spellings_[attribute.number] = {attribute.spelling.size(), short_hash(attribute.spelling)};
  }
}

Definition::Definition(const Json& stored)
    : file_(stored.at("file")), last_number_(stored.at("last_number")), versions_(stored.at("versions")) {
  stored.at("types").get_to(types_);
  stored.at("spellings").get_to(spellings_);
}

Json Definition::to_json() const {
  return {{"file", file_},
          {"last_number", last_number_},
          {"versions", versions_},
          {"types", types_},
          {"spellings", spellings_}};
}

std::optional<Type> Definition::type_of(int number) const {
  return types_.contains(number) ? std::optional(parse_type(types_.at(number))) : std::nullopt;
}

std::string Definition::change_to(const Attribute& attribute) const {
  const auto type = type_of(attribute.number);
  if (!type) return attribute.generated || attribute.has_old_default ? "was added with values" : "";
  if (is_lossy(*type, attribute.field.column.type)) return "changed its type";
  const auto spelling = spellings_.find(attribute.number);
  if (spelling == spellings_.end()) return attribute.spelling.empty() ? "" : "or its type was altered";
  // A new label may have been used under another name. The log's reader can tell that only of a plain enum.
  const size_t length =
      attribute.labels.empty() || attribute.generated ? std::string::npos : spelling->second.first;
  return short_hash(attribute.spelling.substr(0, length)) == spelling->second.second
             ? ""
             : "or its type was altered";
}

std::string Definition::migration(const TableFacts& now) const {
  for (const Attribute& attribute : now.attributes) {
    if (const std::string change = change_to(attribute); !change.empty())
      return "the column " + shown(attribute.field.column.name) + " " + change;
  }
  // TRUNCATE and VACUUM FULL make a new file too, but alter no column.
  if (now.file != file_ && short_hash(now.versions) != versions_) return "a migration rewrote its table";
  // The log names columns, so the values of one that came and went could pass for those of the next.
  const auto added =
      std::ranges::count_if(now.attributes, [&](const Attribute& one) { return one.number > last_number_; });
  return added > 0 && added < now.last_number - last_number_
             ? "a column was added, dropped and perhaps added again"
             : "";
}

}  // namespace weir::postgres
