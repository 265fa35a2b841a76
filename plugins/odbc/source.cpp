// Reads the tables, views and queries of any database that has an ODBC driver.
#include <weir/source.hpp>

#include <format>

#include "plugins/odbc/dialect.hpp"

namespace weir::odbc {
namespace {

class OdbcSource : public Source {
 public:
  static About about() {
    return {
        .name = "odbc",
        .summary = "The tables, views and queries of any database with an ODBC driver",
        .capabilities = WEIR_SOURCE_QUERIES | WEIR_SOURCE_GREATEST,
        .options = {Option::text("connection", "An ODBC connection string").required().secret(),
                    Option::choice("dialect", "Which database it is, if the driver's name does not tell",
                                   dialect_names()),
                    Option::integer(
                        "block_rows",
                        "The most rows to fetch in one call; 1 suits a driver that understates widths", 1)
                        .by_default(4096),
                    Option::choice("zero_dates", "What a date such as 0000-00-00 is", {"bad_row", "as_null"})
                        .by_default("bad_row")},
        .dataset_options = {Option::text_map("types", "Columns, each with the type to read it as")}};
  }

  static void validate(const Json& options) {
    const ConnectionString settings(options.at("connection").get<std::string>());
    if (!settings.get("Driver") && !settings.get("DSN") && !settings.get("FileDSN"))
      throw config_error("connection: it names no Driver= and no DSN=");
  }

  explicit OdbcSource(const Setup& setup)
      : context_(setup.context),
        dialect_(connect(setup.options.value("dialect", ""),
                         ConnectionString(setup.options.at("connection").get<std::string>()), context_)),
        // Some drivers count a block's rows in 16 bits.
        options_{.block_rows = std::min<size_t>(setup.options.at("block_rows").get<size_t>(), 32767),
                 .zero_dates_are_null = setup.options.at("zero_dates") == "as_null"} {}

  void cancel() noexcept override { dialect_->connection().cancel(); }

  std::vector<Dataset> list() override {
    auto datasets = dialect_->list();
    for (const Dataset& dataset : datasets) listed_[dataset.full_name()] = dataset;
    return datasets;
  }

  Dataset describe(const Selection& wanted) override {
    Dataset dataset(wanted.schema_name, wanted.name);
    if (wanted.query.empty() && listed_.contains(dataset.full_name()))
      dataset = listed_.at(dataset.full_name());
    const Description description = describe_fields(wanted);
    dataset.columns = columns_of(description.fields);
    if (description.key_is_unique && !dataset.columns.key().empty()) dataset.flags |= WEIR_DATASET_UNIQUE_KEY;
    return dataset;
  }

  void read(const Read& read, const Output& out) override {
    const Selection& wanted = read.dataset();
    const std::vector<Field> all = describe_fields(wanted).fields;
    const Schema all_columns = columns_of(all);
    Query query{.from = dialect_->relation_of(wanted).from};
    std::ranges::copy_if(all, std::back_inserter(query.fields),
                         [&](const Field& field) { return wanted.wants(field.column); });
    if (query.fields.empty()) throw config_error("its columns " + join(wanted.columns) + " are gone");
    if (wanted.range)
      query.condition = dialect_->within(all[all_columns.index_of(wanted.range->column)], *wanted.range);
    if ((wanted.flags & WEIR_SELECTION_GREATEST) != 0) {
      const Field& field = query.fields.front();
      query.from = std::format("(SELECT MAX({}) AS {} FROM {}) weir_greatest", dialect_->comparable(field),
                               dialect_->quoted(field.column.name), query.from);
    } else {
      for (const Column& column : all_columns.key())
        query.key.push_back(all[all_columns.index_of(column.name)]);
    }
    const Schema columns = wanted.of(all_columns);
    RowWriter writer(columns, context_, out,
                     "; 'source: {types: ...}' on the dataset can read the column as another type");
    out.schema(columns);
    dialect_->read(query, writer, options_);
  }

 private:
  static Schema columns_of(const std::vector<Field>& fields) {
    Schema columns;
    for (const Field& field : fields) columns.push_back(field.column);
    return columns;
  }

  Description describe_fields(const Selection& wanted) {
    Description description = dialect_->describe(dialect_->relation_of(wanted));
    const Json types = parse_object(wanted.options).value("types", Json::object());
    for (Field& field : description.fields) {
      // Under `defaults`, a name need not be in every table.
      if (types.contains(field.column.name)) {
        const Type type = parse_type(types.at(field.column.name).get<std::string>());
        field.overridden = std::exchange(field.column.type, type) != type;
        field.column.metadata.erase(WEIR_META_GUESSED);
        if (field.overridden) field.width = 0;
        if (field.overridden && field.column.key > 0) description.key_is_unique = false;
      }
      dialect_->set_transport(field);
    }
    return description;
  }

  Context context_;
  std::unique_ptr<Dialect> dialect_;
  FetchOptions options_;
  std::map<std::string, Dataset> listed_;
};

}  // namespace
}  // namespace weir::odbc

WEIR_PLUGIN(WEIR_VERSION, weir::odbc::OdbcSource)
