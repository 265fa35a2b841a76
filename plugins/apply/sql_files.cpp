#include "plugins/apply/sql_files.hpp"

#include <format>

#include "plugins/lib/scratch/sql_text.hpp"

namespace weir::apply {
namespace {

// Takes from `text` all up to the separator, which it drops.
std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + separator.size()));
  return taken;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// `text` starts just inside a brace. This takes it up to the matching one, which it drops.
std::string_view take_braced(std::string_view& text) {
  size_t end = 0;
  for (int depth = 1; depth > 0; ++end) depth += text.at(end) == '{' ? 1 : text[end] == '}' ? -1 : 0;
  const std::string_view inside = text.substr(0, end - 1);
  text.remove_prefix(end);
  return inside;
}

class Renderer {
 public:
  Renderer(const Variables& common, const Variables& own) : common_(common), own_(own) {}

  std::vector<std::string> statements(std::string_view text, std::string_view wanted) const {
    std::vector<std::string> found;
    std::string statement;
    std::string_view section;
    std::vector<bool> conditions;
    while (!text.empty()) {
      std::string_view comment = take_until(text, "\n");
      const std::string_view code = trimmed(take_until(comment, "--"));
      comment = trimmed(comment);
      if (take_prefix(comment, "name: ")) section = comment;
      if (section != wanted) continue;
      const bool is_on = std::ranges::count(conditions, false) == 0;
      const bool has_condition = take_prefix(comment, "#if ");
      const bool is_kept = is_on && (!has_condition || holds(comment));
      if (code.empty()) {
        if (has_condition) conditions.push_back(is_kept);
        if (comment == "#else") conditions.back().flip();
        if (comment == "#end") conditions.pop_back();
      } else if (is_kept) {
        statement.append(code).push_back(' ');
        if (!code.ends_with(';')) continue;
        found.push_back(expanded(std::string_view(statement).substr(0, statement.size() - 2), nullptr));
        statement.clear();
      }
    }
    if (!statement.empty()) found.push_back(expanded(trimmed(statement), nullptr));
    return found;
  }

 private:
  const Variables::mapped_type& variable(std::string_view name) const {
    for (const Variables* variables : {&own_, &common_}) {
      if (const auto found = variables->find(name); found != variables->end()) return found->second;
    }
    throw bug_error("apply's SQL has no variable " + shown(name));
  }

  bool holds(std::string_view conditions) const {
    while (!conditions.empty()) {
      std::string_view name = take_until(conditions, ", ");
      const bool is_negated = take_prefix(name, "not ");
      const auto* list = std::get_if<Aliases>(&variable(name));
      if ((list != nullptr ? !list->empty() : std::get<bool>(variable(name))) == is_negated) return false;
    }
    return true;
  }

  // What a variable brings in is not looked at again, so users' text stays text.
  std::string expanded(std::string_view text, const AliasedColumn* column) const {
    std::string sql;
    while (!text.empty()) {
      if (take_prefix(text, "{")) {
        const std::string value = placeholder(take_braced(text));
        if (value.empty()) take_prefix(text, ",");
        sql += value;
      } else if (column != nullptr && take_prefix(text, "@")) {
        sql += of_column(text, *column);
      } else {
        sql += text.front();
        text.remove_prefix(1);
      }
    }
    return sql;
  }

  // `text` starts just after an @.
  static std::string of_column(std::string_view& text, const AliasedColumn& column) {
    if (take_prefix(text, "name")) return duck::literal(column.column.name);
    if (!take_prefix(text, "differs(")) return column.alias;
    const std::string left = std::string(take_until(text, ", ")) + "." + column.alias;
    const std::string right = std::string(take_until(text, ")")) + "." + column.alias;
    // In SQL that targets run too. The two zeros of a float differ, and PostgreSQL cannot compare JSON.
    const std::string as_texts =
        std::format("CAST({} AS text) IS DISTINCT FROM CAST({} AS text)", left, right);
    if (column.column.type == Kind::json) return "(" + as_texts + ")";
    if (!column.column.type.is_float()) return std::format("({} IS DISTINCT FROM {})", left, right);
    return std::format("(CASE WHEN {0} = 0 AND {1} = 0 THEN {2} ELSE {0} IS DISTINCT FROM {1} END)", left,
                       right, as_texts);
  }

  std::string placeholder(std::string_view pattern) const {
    std::string_view name = take_until(pattern, ": ");
    const bool is_all = take_prefix(name, "all ");
    const bool is_any = take_prefix(name, "any ");
    const auto& value = variable(name);
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
    if (const auto* sql = std::get_if<std::string>(&value)) return *sql;
    if (const auto* function = std::get_if<SqlFunction>(&value))
      return (*function)(expanded(pattern, nullptr));
    const auto& list = std::get<Aliases>(value);
    const auto each = [&](const AliasedColumn& column) {
      return pattern.empty() ? column.alias : expanded(pattern, &column);
    };
    if (is_all) return list.empty() ? "true" : "(" + join(list, " AND ", each) + ")";
    if (is_any) return list.empty() ? "false" : "(" + join(list, " OR ", each) + ")";
    return join(list, ", ", each);
  }

  const Variables& common_;
  const Variables& own_;
};

}  // namespace

const std::map<std::string_view, std::string_view>& sql_files() {
  static const std::map<std::string_view, std::string_view> files{
#include "apply_sql.inc"
  };
  return files;
}

std::vector<std::string> render(std::string_view text, std::string_view section, const Variables& common,
                                const Variables& own) {
  return Renderer(common, own).statements(text, section);
}

}  // namespace weir::apply
