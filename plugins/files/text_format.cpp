// CSV and JSON Lines: types are guessed from every value, so that none can turn out not to fit.
#include <format>

#include "plugins/files/cell_writer.hpp"
#include "plugins/files/format.hpp"

namespace weir::files {
namespace {

constexpr size_t sampled_rows = 1000;

Spelling spelling_of(const Json& options) {
  const std::string thousands = options.value("thousands", "");
  const std::string decimal = options.value("decimal", thousands == "." ? "," : thousands == "," ? "." : "");
  if (!decimal.empty() && decimal == thousands) throw config_error("'decimal' and 'thousands' must differ");
  return {.decimal = decimal[0], .thousands = thousands[0], .date_format = options.value("date_format", "")};
}

// The headers of a folder's CSV files, each of which is read in the light of those before it.
class Headers {
 public:
  // `known` has the names of all columns so far, and `last` those of the latest file.
  Headers(const std::vector<std::string>& known, std::vector<std::string> last) {
    add(known);
    last_ = std::move(last);
  }

  // Throws if there is no telling whether the file has a header.
  std::unique_ptr<Records> open_first_time(const File& file, const Json& options) {
    auto records = open_csv(file, options);
    const auto names = as_known(records->names());
    const bool is_strange =
        !options.contains("header") && !names.empty() && !last_.empty() &&
        std::ranges::none_of(names, [&](const std::string& name) { return known_.contains(name); });
    const bool has_values = std::ranges::any_of(names, looks_like_value);
    const bool had_values = std::ranges::any_of(last_, looks_like_value);
    if (is_strange && has_values && !had_values && names.size() == last_.size()) {
      mendings_[file.name] = {last_, true};
    } else if (is_strange) {
      throw data_error(
          std::format("{}: its first line, {}, has none of the names {} of the file before it; if it is a "
                      "header all the same, set 'header: true'",
                      file.name, shown(join(names)), shown(join(last_))));
    } else if (names != records->names()) {
      mendings_[file.name] = {names};
    }
    return mendings_.contains(file.name) ? open(file, options) : std::move(records);
  }

  // Once the file has turned out to be sound.
  void add(const std::vector<std::string>& names) {
    for (const auto& name : names) {
      if (known_.insert(name).second) by_lower_case_.try_emplace(lower_case(name), name);
    }
    if (!names.empty()) last_ = names;
  }

  std::unique_ptr<Records> open(const File& file, const Json& options) const {
    const auto mending = mendings_.find(file.name);
    if (mending == mendings_.end()) return open_csv(file, options);
    Json own = options;
    if (mending->second.lacks_header) own["header"] = false;
    return open_csv(file, own, mending->second.names);
  }

  bool is_missing_in(const File& file) const {
    return mendings_.contains(file.name) && mendings_.at(file.name).lacks_header;
  }

  const std::set<std::string>& known() const { return known_; }
  const std::vector<std::string>& last() const { return last_; }

 private:
  // Of a file that is not read as it is.
  struct Mending {
    std::vector<std::string> names;
    bool lacks_header = false;
  };

  std::vector<std::string> as_known(std::vector<std::string> names) const {
    std::set<std::string> taken(names.begin(), names.end());
    for (std::string& name : names) {
      const auto same = by_lower_case_.find(lower_case(name));
      if (!known_.contains(name) && same != by_lower_case_.end() && taken.insert(same->second).second)
        name = same->second;
    }
    return names;
  }

  std::set<std::string> known_;
  std::map<std::string, std::string> by_lower_case_;
  std::vector<std::string> last_;
  std::map<std::string, Mending> mendings_;  // By file.
};

class TextFormat : public Format {
 public:
  TextFormat(Json options, const Json& knowledge, Context context)
      : options_(std::move(options)),
        types_(options_.value("types", Json::object())),
        context_(std::move(context)),
        spelling_(spelling_of(options_)),
        names_(text_list(knowledge, "columns")),
        headers_(knowledge.value("known", names_), knowledge.value("layout", given_layout()) == given_layout()
                                                       ? knowledge.value("header", names_)
                                                       : std::vector<std::string>()) {
    const Json guesses = knowledge.value("guesses", Json::object());
    const bool is_same_spelling = knowledge.value("spelling", Json()) == given_spelling();
    for (const auto& [name, stored] : guesses.items())
      guesses_.try_emplace(name, stored, spelling_, is_same_spelling);
  }

  void guess_text_anew() override {
    std::erase_if(guesses_, [](const auto& column) { return column.second.is_loaded_as_text(); });
  }

  void survey(const File& file, Extent extent) override {
    const auto before = std::tuple(names_, has_header_, guesses_);
    try {
      const auto records = file.format == "csv" ? headers_.open_first_time(file, options_) : open(file);
      learn(file, *records, extent);
      if (file.format == "csv") headers_.add(records->names());
    } catch (const Error&) {
      std::tie(names_, has_header_, guesses_) = before;
      throw;
    }
  }

  Schema columns() override {
    if (names_.empty() && !first_fault_.empty()) throw data_error(first_fault_);
    Schema columns;
    for (const auto& name : names_) {
      Column& column = columns.emplace_back(name, reading_of(name).type);
      if (!given_type(name))
        column.metadata[WEIR_META_GUESSED] = guesses_[name].has_values() ? "values" : "nothing";
    }
    return columns;
  }

  Json knowledge() const override {
    Json guesses = Json::object();
    for (const auto& [name, guess] : guesses_) guesses[name] = guess.to_json(spelling_);
    return {{"columns", names_},        {"known", headers_.known()},    {"header", headers_.last()},
            {"layout", given_layout()}, {"spelling", given_spelling()}, {"guesses", guesses}};
  }

  void read(const File& file, const Schema& columns, const Output& out) override {
    const auto records = open(file);
    RowWriter writer(columns, context_, out, "; check 'types', 'decimal', 'thousands' and 'date_format'");
    Spelling spelling = spelling_;
    spelling.commas_possible = records->may_have_decimal_commas();
    std::vector<CellWriter> writers;
    for (const Column& column : columns) {
      const Reading reading = reading_of(column.name);
      if (!reading.ambiguity.empty() && warned_.insert(column.name).second)
        context_.warn("column " + shown(column.name) + " stays text, since " + reading.ambiguity);
      writers.emplace_back(writer, writers.size(), reading);
      if (!given_type(column.name) && guesses_[column.name].has_odd_values())
        writers.back().check_against(guesses_[column.name], spelling);
    }
    std::vector<size_t> places(columns.size(), SIZE_MAX);
    size_t placed = 0;
    const Cell absent;
    for (Record record; records->next(record);) {
      const auto place = [&] { return std::format("{}, line {}", file.name, record.line); };
      if (!record.fault.empty()) {
        out.reject({place(), record.fault, printable(record.raw), ""});
        continue;
      }
      for (; placed < records->names().size(); ++placed) {
        if (const auto column = columns.find(records->names()[placed])) places[*column] = placed;
      }
      const bool ascii = is_ascii(record.raw);
      for (size_t i = 0; i < writers.size(); ++i)
        writers[i].write(places[i] < record.cells.size() ? record.cells[places[i]] : absent, ascii);
      if (writer.last_row_is_bad()) writer.locate_last_row(place(), record.raw);
      if (writer.full()) writer.flush();
    }
    writer.flush();
    if (headers_.is_missing_in(file))
      context_.warn(file.name + " has no header, so it is read with that of the file before it");
    for (const auto& warning : records->warnings()) context_.warn(warning);
  }

 private:
  void learn(const File& file, Records& records, Extent extent) {
    const bool names_are_known = file.format == "csv";
    Spelling spelling = spelling_;
    spelling.commas_possible = records.may_have_decimal_commas();
    // A member that new lines lack is still a column, but a header says which there are.
    if (names_are_known && !records.names().empty() && !std::exchange(has_header_, true)) names_.clear();
    std::vector<LastingGuess*> guesses;
    const auto learn_names = [&] {
      for (size_t i = guesses.size(); i < records.names().size(); ++i) {
        const std::string& name = records.names()[i];
        if (std::ranges::count(names_, name) == 0) names_.push_back(name);
        guesses.push_back(given_type(name) ? nullptr : &guesses_[name]);
      }
    };
    learn_names();
    if (names_are_known && extent != Extent::all &&
        std::ranges::all_of(guesses, [](const LastingGuess* guess) { return guess == nullptr; }))
      return;
    Record record;
    for (size_t row = 0; (extent != Extent::sample || row < sampled_rows) && records.next(record); ++row) {
      if (row % batch_rows == 0) context_.throw_if_cancelled();
      if (!record.fault.empty()) {
        if (names_.empty())
          first_fault_ = std::format("{}, line {}: {}", file.name, record.line, record.fault);
        continue;
      }
      learn_names();
      for (size_t i = 0; i < record.cells.size(); ++i) {
        if (guesses[i] != nullptr) guesses[i]->add(record.cells[i], spelling);
      }
    }
  }

  // What a file's header depends on.
  Json given_layout() const {
    Json given = Json::array();
    for (const char* option : {"delimiter", "quote", "encoding", "skip", "header"})
      given.push_back(options_.value(option, Json()));
    return given;
  }

  Json given_spelling() const {
    Json given = Json::array({options_.value("decimal", ""), spelling_.date_format});
    for (const char* option : {"thousands", "trim"}) {
      if (options_.contains(option)) given.push_back(options_.at(option));
    }
    return given;
  }

  std::unique_ptr<Records> open(const File& file) const {
    return file.format == "csv" ? headers_.open(file, options_) : open_json_lines(file);
  }

  std::optional<Type> given_type(const std::string& name) const {
    if (types_.is_string()) return Kind::text;
    return types_.contains(name) ? std::optional(parse_type(types_.at(name).get<std::string>()))
                                 : std::nullopt;
  }

  Reading reading_of(const std::string& name) {
    const auto type = given_type(name);
    if (!type) return guesses_[name].reading(spelling_);
    const bool is_fraction = type->kind == Kind::decimal || type->is_float();
    return {.type = *type,
            .decimal_comma = spelling_.decimal == ',' && is_fraction,
            .thousands = type->is_integer() || is_fraction ? spelling_.thousands : '\0',
            .date_format = type->is_moment() ? spelling_.date_format : ""};
  }

  Json options_;
  Json types_;
  Context context_;
  Spelling spelling_;
  std::vector<std::string> names_;
  Headers headers_;
  bool has_header_ = false;
  std::map<std::string, LastingGuess> guesses_;
  std::string first_fault_;
  std::set<std::string> warned_;
};

}  // namespace

std::unique_ptr<Format> text_format(const Json& options, const Json& knowledge, const Context& context) {
  return std::make_unique<TextFormat>(options, knowledge, context);
}

}  // namespace weir::files
