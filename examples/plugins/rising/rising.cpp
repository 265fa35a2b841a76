// A detector that takes a row as unchanged if a column of it is below the greatest value of the last run.
// It sees the whole table, so what is gone is deleted too.
#include <weir/stage.hpp>

namespace {

class Rising : public weir::Detector {
 public:
  static weir::About about() {
    return {.name = "rising",
            .summary = "Passes on the rows in which a column has grown",
            .options = {
                weir::Option::text("column", "An integer or a time that grows with each change").required()}};
  }

  explicit Rising(const weir::Setup& setup)
      : name_(setup.options.at("column")),
        merges_(setup.settings.at("write") == "merge"),
        stored_(weir::parse_checkpoint(setup.checkpoint, 1).value("position", INT64_MIN)) {}

 private:
  void on_schema(const weir::Schema& schema, uint32_t flags, const weir::Output& out) override {
    place_ = schema.index_of(name_);
    if (!schema[place_].type.is_integer() && !schema[place_].type.is_moment())
      throw weir::config_error("column " + weir::shown(name_) + " is neither an integer nor a time");
    if (!merges_) throw weir::config_error("this detector needs a key, and 'write: merge'");
    weir::Schema with_operation = schema;
    with_operation.emplace_back(WEIR_COLUMN_OPERATION, weir::Kind::text);
    out.schema(with_operation, flags);
  }

  void on_rows(const weir::Batch& batch, const weir::Output& out) override {
    const weir::Array& values = batch[place_];
    weir::ColumnBuilder operations(weir::Kind::text);
    for (size_t row = 0; row < batch.rows; ++row) {
      const int64_t value = values.is_null(row) ? stored_ : static_cast<int64_t>(values.integer(row));
      greatest_ = std::max(greatest_, value);
      // "K" keeps the stored row. To leave the row out of the snapshot would delete it.
      value < stored_ ? operations.append_bytes("K") : operations.append_null();
    }
    weir::Batch marked = batch;
    marked.columns.push_back(operations.finish());
    out.rows(marked);
  }

  void on_checkpoint(weir::Event& event, const weir::Output& /*out*/) override {
    event.checkpoint = weir::Json{{"version", 1}, {"position", greatest_}}.dump();
  }

  std::string name_;
  bool merges_;
  int64_t stored_;
  int64_t greatest_ = stored_;
  size_t place_ = 0;
};

}  // namespace

WEIR_PLUGIN("1.0.0", Rising)
