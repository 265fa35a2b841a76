#include "plugins/types/choice.hpp"

#include <format>

#include "plugins/lib/columns/own_rows.hpp"
#include "plugins/lib/columns/postgres_text.hpp"
#include "plugins/lib/columns/rounding.hpp"
#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/columns/widening.hpp"

namespace weir::types {
namespace {

// For a target that cannot add places to its rows later. It is what PostgreSQL gives a quotient.
constexpr int ample_scale = 20;

std::string native_of(const Column& column) {
  const std::string native = column.meta(WEIR_META_NATIVE);
  return native.empty() ? type_name(column.type) : native;
}

bool is_native(const Column& column) { return column.metadata.contains(WEIR_META_SYSTEM); }

bool has_named_source(const Setup& setup) { return !setup.settings.at("run").value("source", "").empty(); }

Type leaf_of(Type type) { return type.kind == Kind::list ? leaf_of(type.element()) : type; }
Array leaves_of(const Array& values) {
  return values.children().empty() ? values : leaves_of(values.children().front());
}

std::string_view without_idle_zeros(std::string_view number) {
  const size_t point = number.find('.');
  if (point == std::string_view::npos) return number;
  return number.substr(0, std::max(number.find_last_not_of('0'), point + most_idle_places) + 1);
}

// Of the first of PostgreSQL's arrays that is not empty.
size_t dimensions_of(const Array& arrays) {
  for (size_t row = 0; row < arrays.size(); ++row) {
    if (!arrays.is_null(row) && arrays.bytes(row) != "{}") return arrays.bytes(row).find_first_not_of('{');
  }
  return 1;
}

}  // namespace

Rules::Rules(const Setup& setup)
    : context(setup.context),
      rounding(rounding_in(setup.settings)),
      replaces(setup.settings.value("write", "") == "replace" && !has_named_source(setup)),
      retypes(setup.settings.at("run").at("retypes")),
      plans(setup.settings.at("run").at("planning")),
      is_keyless(merges_without_key(setup.settings)),
      is_shared(setup.settings.at("run").at("shared") == true || has_named_source(setup)),
      adopts(setup.settings.at("adopt")),
      made_tables(!adopts && setup.settings.at("run").at("plain_types") == false) {
  if (setup.settings.value("write", "") != "none") tables.emplace_back(main_table);
  if (setup.settings.at("history").is_object()) tables.emplace_back(history_table);
  if (setup.settings.at("store_changes") == true) tables.emplace_back(change_table);
}

void to_json(Json& json, const Memory& memory) {
  json = {{"native", memory.native}};
  if (!memory.definition.empty()) json["definition"] = memory.definition;
  if (memory.digits != Digits()) json["digits"] = {memory.digits.whole, memory.digits.scale};
  if (!memory.misfit.empty()) json["misfit"] = memory.misfit;
}

void from_json(const Json& json, Memory& memory) {
  const auto digits = json.value("digits", std::pair(0, 0));
  memory = {json.at("native"),
            json.value("definition", ""),
            {digits.first, digits.second},
            json.value("misfit", "")};
}

bool Choice::is_needed(const Rules& rules, const Column& given) {
  return given.type.is_extended() || is_native(given) || held_type(given) ||
         (rules.adopts && given.type.is_text()) ||
         (rules.rounding != WEIR_ROUND_NEVER && in_nanoseconds(given.type).has_nanoseconds());
}

bool Choice::has_left_text(const Column& given, const Column& stored) {
  return stored.type.is_text() && !given.type.is_text() && !given.type.is_extended() &&
         !given.metadata.contains(WEIR_META_GUESSED);
}

Choice::Choice(const Rules& rules, Column given, std::optional<Column> stored, Memory memory,
               bool follows_rows)
    : rules_(rules), given_(std::move(given)), stored_(std::move(stored)), memory_(std::move(memory)) {
  if (!stored_) memory_ = {};
  const Memory before = memory_;
  if (stored_) {
    const bool began_plain = before.native.empty() && rules.made_tables && !is_native(*stored_);
    follows_ = before.native == native_of(*stored_) || began_plain;
  }
  choose();
  memory_.native = native_of(in_target_);
  const std::string definition = in_target_.meta(WEIR_META_DEFINITION);
  memory_.definition = definition.empty() ? "" : std::format("{:x}", hash_text(definition)[0]);
  if (!stored_) return;
  meet_stored_column();
  if (has_left_text(given_, *stored_) && !rules_.retypes &&
      rules_.tables != std::vector<std::string>{main_table})
    note_better_type(memory_.native);
  // The target tries a new type on the rows that it has, and those that have passed may not have reached it.
  awaits_commit_ = follows_rows && is_native(output_) && output_.metadata.contains(WEIR_META_DEFINITION) &&
                   is_native(given_) && native_of(*stored_) != native_of(in_target_) &&
                   !is_longer_varchar(native_of(*stored_), native_of(in_target_));
  if (awaits_commit_) {
    aim_at_plain_type(given_.meta(WEIR_META_SYSTEM));
    memory_.native = native_of(in_target_);
  }
  if (is_native(output_) && native_of(*stored_) != native_of(in_target_)) {
    output_.metadata[altered_mark] = native_of(*stored_) + " to " + native_of(in_target_);
  } else if (is_native(output_) && before.definition != memory_.definition) {
    output_.metadata[altered_mark] = "";
  }
}

Column Choice::mapped(Type type) const {
  Column asked = given_;
  if (std::exchange(asked.type, type) != type) asked.metadata.erase(WEIR_META_HOLDS);
  return rules_.context.stored_types({asked}).front();
}

void Choice::aim_at(Type type) {
  in_target_ = mapped(type);
  const bool converts = type != given_.type || type.is_extended();
  if (given_.type.is_text() && converts && in_target_.type.is_text() && !is_native(in_target_))
    return stay_text();
  const std::string altered = output_.meta(converted_mark);
  output_ = given_;
  output_.forget_native_type();
  if (converts) output_.type = in_target_.type;
  for (const char* entry : {WEIR_META_SYSTEM, WEIR_META_DEFINITION, WEIR_META_HOLDS}) {
    if (is_native(in_target_) && in_target_.metadata.contains(entry))
      output_.metadata[entry] = in_target_.meta(entry);
  }
  if (!altered.empty()) output_.metadata[converted_mark] = altered;
  if (!shape_ || !needs_fitting(*shape_)) return;
  output_.metadata[WEIR_META_FITTED] = "true";
  output_.metadata[WEIR_META_NOTE] =
      "its scale grows with its values; it becomes text only if no number type holds one of them";
}

void Choice::aim_at_plain_type(const std::string& system) {
  output_.forget_native_type();
  in_target_ = rules_.context.stored_types({output_}).front();
  output_.metadata[WEIR_META_SYSTEM] = system;
}

// Without a misfit of its own, another dataset of its table has met one.
bool Choice::was_number() const {
  return held_type(given_) == any_decimal && !finds_rows() &&
         (!memory_.misfit.empty() || (memory_.digits != Digits() && stored_ && stored_->type.is_text()));
}

void Choice::stay_text() {
  shape_.reset();
  output_ = given_;
  output_.forget_native_type();
  in_target_ = rules_.context.stored_types({output_}).front();
  if (was_number()) output_.metadata[WEIR_META_FITTED] = "true";
  if (memory_.misfit.empty()) return;
  output_.metadata[WEIR_META_NOTE] =
      held_type(given_).value_or(given_.type).is_nested()
          ? "it is text, since no list holds " + memory_.misfit
          : "it is text, since no number type of the target holds " + memory_.misfit;
}

// A table's own digits serve for as long as they are enough.
Type Choice::fitted_type() const {
  const Digits digits = memory_.digits;
  const Type stored = stored_ ? leaf_of(stored_->type) : Kind::text;
  return with_leaves(shape_.value(), [&](Type leaf) {
    if (leaf != any_decimal) return leaf;
    if (stored.is_decimal() && digits.scale <= stored.scale && digits.whole <= whole_digits(stored))
      return stored;
    const int scale = std::max(digits.scale, stored.scale);
    const int needed = std::max(stored.precision, digits.whole + scale);
    if (needed > max_wide_digits) return Type(Kind::text);
    return Type::decimal(needed > max_decimal_digits ? max_wide_digits : max_decimal_digits, scale);
  });
}

// What it would be in a new table.
void Choice::choose() {
  const Type own = held_type(given_).value_or(given_.type);
  if (own == given_.type) memory_.misfit.clear();
  // Few targets can match rows by a nested value.
  const bool is_odd_key = given_.key > 0 && (own.is_nested() || own == Kind::interval);
  aim_at(is_odd_key ? plain_type(given_.type) : given_.type);
  if (is_odd_key && given_.type.is_extended()) output_.type = in_target_.type;
  if (own == given_.type || is_odd_key || is_native(in_target_)) return;
  shape_ = own;
  // PostgreSQL does not say how many dimensions its arrays have.
  if (stored_ && own.kind == Kind::list && stored_->type.kind == Kind::list && leaf_of(own) == own.element())
    shape_ = with_leaves(stored_->type, [&](Type leaf) { return leaf.is_nested() ? leaf : own.element(); });
  awaits_values_ = !stored_ && (own.is_nested() || own == any_decimal);
  if (!memory_.misfit.empty() && !rules_.retypes) return stay_text();
  if (!memory_.misfit.empty()) memory_ = {};
  // It had digits of its own before, so its stored values have not been seen.
  if (const Type stored = stored_ ? leaf_of(stored_->type) : Kind::text;
      is_exact_number(stored) && stored.precision < max_decimal_digits && needs_fitting(own))
    memory_.digits.add({whole_digits(stored), 0});
  aim_at(fitted_type());
  if (stored_ || !shape_ || !needs_fitting(own)) return;
  const std::string surveyed = given_.meta(WEIR_META_DIGITS);
  const size_t comma = std::min(surveyed.find(','), surveyed.size());
  Digits digits{parse_number<int>(surveyed.substr(0, comma)).value_or(0),
                parse_number<int>(surveyed.substr(std::min(comma + 1, surveyed.size()))).value_or(0)};
  const Json limits = parse_object(in_target_.meta(WEIR_META_LIMITS));
  if (limits.value("fixed_scale", false) || (limits.value("rows_keep_scale", false) && !rules_.replaces))
    digits.add({0, std::min(ample_scale, max_decimal_digits - digits.whole)});
  take_digits(digits, "all of its values");
}

void Choice::keep_stored_type() {
  const std::string better = native_of(in_target_);
  shape_.reset();
  output_ = given_;
  output_.forget_native_type();
  if (given_.type.is_extended())
    output_.type = stored_->type.is_text() ? stored_->type : plain_type(given_.type);
  in_target_ = stored_.value();
  if (!memory_.misfit.empty() || was_number()) return stay_text();
  note_better_type(better);
}

void Choice::note_better_type(const std::string& better) {
  if (lower_case(better) != lower_case(native_of(*stored_)))
    output_.metadata[WEIR_META_NOTE] =
        "it stays " + native_of(*stored_) + "; 'weir prepare --retype' makes it " + better;
}

void Choice::meet_stored_column() {
  const Column& stored = stored_.value();
  const bool was_text = has_left_text(given_, stored) && !in_target_.type.is_text();
  if (rules_.retypes && (was_text || (stored.type.is_text() && is_spelt_by_duckdb(given_))))
    return meet_stored_text();
  const bool is_same = native_of(stored) == native_of(in_target_) ||
                       (stored.type == in_target_.type && !is_native(stored) && !is_native(in_target_));
  if (is_same) return;
  if (stored.type.is_text() && (output_.type != given_.type || given_.type.is_extended()))
    return meet_stored_text();
  if (shape_ && needs_fitting(*shape_) && !refitted_type(stored.type, output_) && !rules_.replaces)
    return stay_text();
  if (output_.type.has_nanoseconds() && stored.type == in_microseconds(output_.type) && !rules_.retypes) {
    if (rules_.rounding == WEIR_ROUND_NEVER) finer_ = output_.type;
    return keep_stored_type();
  }
  const bool is_alike = stored.type == in_target_.type && !rules_.retypes;
  if (given_.type.is_text() && output_.type.is_text() && stored.type.is_extended() && !follows_) {
    output_.forget_native_type();
    output_.type = stored.type;
    in_target_ = stored;
    return;
  }
  if (is_alike && !follows_ && !(rules_.is_shared && rules_.made_tables)) return keep_stored_type();
  if (is_native(stored) && (follows_ || rules_.made_tables) && (rules_.is_shared || !is_native(in_target_))) {
    aim_at_plain_type(stored.meta(WEIR_META_SYSTEM));
  } else if (rules_.is_shared && is_alike) {
    keep_stored_type();
  }
}

// Its table holds it as text, or as JSON, and there is a better type.
void Choice::meet_stored_text() {
  if (rules_.replaces && follows_ && memory_.misfit.empty() && !rules_.retypes) return;
  if (!rules_.retypes) return keep_stored_type();
  if (!try_stored_values()) {
    keep_stored_type();
    output_.metadata.erase(WEIR_META_NOTE);
    return;
  }
  memory_.misfit.clear();
  memory_.native = native_of(in_target_);
}

bool Choice::try_stored_values() {
  Column spelt(given_.name, stored_->type);
  spelt.metadata[WEIR_META_HOLDS] =
      given_.type.is_text() ? given_.meta(WEIR_META_HOLDS) : type_name(given_.type);
  if (given_.type.is_text() && is_native(given_))
    spelt.metadata[WEIR_META_SYSTEM] = given_.meta(WEIR_META_SYSTEM);
  spelt.metadata[converted_mark] = "";
  std::string fault;
  const auto scan = [&](const std::function<void(const Array&)>& visit) {
    for (const std::string& table : rules_.tables) {
      const auto columns = rules_.context.describe_table(table, {given_});
      if (!columns || !columns->has(given_.name) || !columns->named(given_.name).type.is_text()) continue;
      rules_.context.scan_table(table, {columns->named(given_.name)}, std::nullopt, [&](const Batch& batch) {
        if (fault.empty()) visit(batch[0]);
      });
    }
  };
  if (shape_ && needs_fitting(*shape_)) {
    scan([&](const Array& values) {
      fit(values);
      if (!shape_) fault = "no number type of the target holds " + memory_.misfit;
    });
  }
  scan([&](const Array& values) {
    const auto failures = converted(values, spelt, in_target_).failures;
    if (!failures.empty()) fault = failures.begin()->second;
  });
  if (!fault.empty())
    rules_.context.warn("column " + shown(given_.name) + " stays " + native_of(*stored_) + ", since " +
                        fault);
  if (fault.empty()) output_.metadata[converted_mark] = Json(spelt.metadata).dump();
  return fault.empty();
}

void Choice::take_digits(Digits needed, const std::string& what) {
  const Digits fewer = memory_.digits;
  memory_.digits.add(needed);
  if (memory_.digits == fewer) return;
  const Type type = fitted_type();
  if (leaf_of(mapped(type).type).is_decimal() || is_native(mapped(type))) return aim_at(type);
  memory_.digits = fewer;
  // That row is then a bad one.
  if (type.is_nested() || (finds_rows() && !awaits_values_ && !rules_.retypes)) return;
  memory_.misfit = what;
  stay_text();
}

void Choice::fit(const Array& values) {
  const Array parts = taken_apart(values, given_, shape_.value()).values;
  const Array numbers = leaves_of(parts);
  // So that it is known to have been a number, even if each value is 0.
  memory_.digits.add({1, 0});
  for (size_t row = 0; row < numbers.size() && shape_; ++row) {
    if (numbers.is_null(row)) continue;
    const Digits needed =
        Digits::of(without_idle_zeros(numbers.bytes(row))).value_or(Digits{max_wide_digits + 1});
    if (needed.whole > memory_.digits.whole || needed.scale > memory_.digits.scale)
      take_digits(needed, shown(numbers.bytes(row)));
  }
}

bool Choice::adapt(const Array& values) {
  const Type before = output_.type;
  if (awaits_values_ && shape_ && shape_->kind == Kind::list &&
      given_.meta(WEIR_META_SYSTEM) == postgres_system) {
    for (size_t more = dimensions_of(values); more > 1; --more) shape_ = Type::list(*shape_);
    aim_at(fitted_type());
  }
  if (shape_ && needs_fitting(*shape_)) fit(values);
  if (std::exchange(awaits_values_, false) && shape_ &&
      !converted(values, given_, in_target_, {rules_.rounding}).failures.empty()) {
    memory_.digits = {};
    memory_.misfit = "all of its values";
    stay_text();
  }
  for (size_t row = 0; finer_ && row < values.size(); ++row) {
    const auto nanos = values.is_null(row) ? 0 : values.value<int64_t>(row);
    if (nanos % 1000 != 0 && std::abs(nanos) != infinite_timestamp)
      aim_at(*std::exchange(finer_, std::nullopt));
  }
  if (output_.type == before) return false;
  if (memory_.misfit.empty()) memory_.native = native_of(in_target_);
  return true;
}

Conversion Choice::conversion() const {
  if (is_number_text(output_))
    return [](const Array& numbers) { return Converted{without_last_zeros(numbers), {}}; };
  const bool rounds = rules_.rounding != WEIR_ROUND_NEVER && in_nanoseconds(given_.type).has_nanoseconds();
  if (output_.type == given_.type && !given_.type.is_extended() && !rounds &&
      (!held_type(given_) || !is_native(in_target_)))
    return {};
  Column to = stored_ && native_of(*stored_) != native_of(in_target_) && stored_->type == output_.type &&
                      !is_native(output_)
                  ? *stored_
                  : in_target_;
  to.type = output_.type;
  const std::string advice =
      shape_ ? std::format("; to keep such values, set 'source: {{types: {{{}: text}}}}'", given_.name) : "";
  return [from = given_, to, advice, rounding = rules_.rounding](const Array& values) {
    Converted result = converted(values, from, to, {rounding});
    for (auto& failure : result.failures) failure.second += advice;
    return result;
  };
}

}  // namespace weir::types
