#include "core/plan/naming.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include "core/support/names.hpp"

namespace weir::core {
namespace {

constexpr std::string_view source_schema_mark = "${SOURCE_SCHEMA}";

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

// "HTTPStatus code" becomes "http_status_code". Letters of other scripts stay as they are.
std::string snake_case(const std::string& name) {
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    const char before = i > 0 ? name[i - 1] : '_';
    if (is_upper(c) && (is_lower(before) || is_digit(before) || (is_upper(before) && is_lower(name[i + 1]))))
      result += '_';
    if (is_upper(c) || is_lower(c) || is_digit(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80) {
      result += c;
    } else if (!result.ends_with('_')) {
      result += '_';
    }
  }
  return lower_case(result);
}

}  // namespace

Naming::Naming(NamingSettings settings, TargetInfo target, const std::string& pipeline)
    : settings_(std::move(settings)),
      target_(std::move(target)),
      default_schema_(target_.default_schema.value_or(pipeline)) {
  if (default_schema_.find(source_schema_mark) == std::string::npos) return;
  if (!settings_.schema) settings_.schema = default_schema_;
  default_schema_ = pipeline;
}

std::string Naming::control_schema() const { return settings_.control_schema.value_or(default_schema_); }

std::string Naming::schema_for(const std::string& source_schema) const {
  if (!settings_.schema) return default_schema_;
  const std::string name = replace_all(*settings_.schema, source_schema_mark, cased(source_schema));
  return name.empty() ? default_schema_ : fitted(name);
}

std::string Naming::wanted_table(const std::string& source_name, const std::string& chosen) const {
  return settings_.prefix + (chosen.empty() ? cased(source_name) : chosen);
}

std::string Naming::wanted_column(const std::string& name) const {
  return name.starts_with("_weir_") ? name : cased(name);
}

Table Naming::table_for(const std::string& role, const Table& main) const {
  if (!is_pattern(role)) {
    const size_t dot = role.find('.');
    return dot == std::string::npos ? Table(main.schema_name, role)
                                    : Table(role.substr(0, dot), role.substr(dot + 1));
  }
  Table table = main;
  if (role != "%") table.name = fitted(replace_all(role, "%", main.name));
  return table;
}

std::string Naming::cased(const std::string& name) const {
  if (settings_.letter_case == LetterCase::lower) return lower_case(name);
  if (settings_.letter_case == LetterCase::snake) return snake_case(name);
  return settings_.letter_case == LetterCase::upper ? boost::to_upper_copy(name, std::locale::classic())
                                                    : name;
}

std::string Naming::fitted(const std::string& name) const {
  std::string result = target_.names == WEIR_NAMES_LOWER_CASE ? lower_case(name) : name;
  if (target_.max_name_bytes == 0 || result.size() <= target_.max_name_bytes) return result;
  // The hash keeps long names apart, whatever order they come in.
  const std::string tail = "_" + stable_hash(name).substr(0, 8);
  return std::string(cut_to(result, target_.max_name_bytes - tail.size())) + tail;
}

std::string Naming::distinct(const std::string& name,
                             const std::function<bool(const std::string&)>& taken) const {
  std::string result = fitted(name);
  for (int number = 2; taken(result); ++number) result = fitted(name + "_" + std::to_string(number));
  return result;
}

std::string Naming::identity(const std::string& name) const {
  return target_.names == WEIR_NAMES_EXACT ? name : lower_case(name);
}

ColumnNames::ColumnNames(const Naming& naming, const std::map<std::string, std::string>& stored)
    : naming_(naming) {
  for (const auto& [name, target_name] : stored) bind(name, target_name);
}

void ColumnNames::bind(const std::string& name, const std::string& target_name) {
  target_names_[name] = target_name;
  names_by_identity_[naming_.identity(target_name)] = name;
}

Schema ColumnNames::from_target(Schema stored, const Schema& expected) {
  for (Column& column : stored) {
    const std::string identity = naming_.identity(column.name);
    if (!names_by_identity_.contains(identity)) {
      const auto lands_here = std::ranges::find_if(expected, [&](const Column& wanted) {
        return !target_names_.contains(wanted.name) && !stored.has(wanted.name) &&
               naming_.identity(naming_.fitted(naming_.wanted_column(wanted.name))) == identity;
      });
      bind(expected.has(column.name) || lands_here == expected.end() ? column.name : lands_here->name,
           column.name);
    }
  }
  for (Column& column : stored) column.name = names_by_identity_.at(naming_.identity(column.name));
  return stored;
}

std::string ColumnNames::to_target(const std::string& name) {
  if (!target_names_.contains(name)) {
    bind(name, naming_.distinct(naming_.wanted_column(name), [&](const std::string& candidate) {
      return names_by_identity_.contains(naming_.identity(candidate));
    }));
  }
  return target_names_.at(name);
}

Schema ColumnNames::to_target(Schema columns) {
  for (Column& column : columns) {
    column.name = to_target(column.name);
    const auto former = column.metadata.find(WEIR_META_RENAMED_FROM);
    if (former != column.metadata.end()) former->second = to_target(former->second);
  }
  return columns;
}

std::map<std::string, std::string> ColumnNames::to_store() const {
  auto differing = target_names_;
  std::erase_if(differing, [](const auto& names) { return names.first == names.second; });
  return differing;
}

}  // namespace weir::core
