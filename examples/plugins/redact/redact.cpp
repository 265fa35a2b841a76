// A transform that masks text, all but its last characters.
#include <weir/stage.hpp>

namespace {

class Redact : public weir::Transform {
 public:
  static weir::About about() {
    return {.name = "redact",
            .summary = "Masks the text of some columns",
            // It changes each value on its own, and leaves NULL alone, so deletes and unchanged values pass.
            .capabilities = WEIR_STAGE_CHANGES | WEIR_STAGE_PARTIAL_ROWS,
            .options = {weir::Option::text_list("columns", "Those to mask").required(),
                        weir::Option::integer("keep", "How many characters at the end stay").by_default(0)}};
  }

  explicit Redact(const weir::Setup& setup)
      : names_(weir::text_list(setup.options, "columns")), keep_(setup.options.at("keep")) {}

 private:
  void on_schema(const weir::Schema& schema, uint32_t flags, const weir::Output& out) override {
    for (const weir::Column& column : schema.select(names_)) {
      if (column.type != weir::Kind::text || column.key > 0)
        throw weir::config_error("column " + weir::shown(column.name) + " is not text, or is in the key");
    }
    places_ = schema.indexes_of(names_);
    out.schema(schema, flags);
  }

  void on_rows(const weir::Batch& batch, const weir::Output& out) override {
    weir::Batch result = batch;
    for (const size_t place : places_) {
      weir::ColumnBuilder column(weir::Kind::text);
      for (size_t row = 0; row < batch.rows; ++row)
        batch[place].is_null(row) ? column.append_null()
                                  : column.append_bytes(masked(batch[place].bytes(row)));
      result.columns[place] = column.finish();
    }
    out.rows(result);
  }

  // A row that was rejected earlier still holds its plain values.
  void on_rejected(const weir::Rejection& rejection, const weir::Output& out) override {
    weir::Rejection without_values = rejection;
    without_values.record.clear();
    out.reject(without_values);
  }

  std::string masked(std::string_view text) const {
    size_t start = text.size();
    for (size_t kept = 0; kept < keep_ && start > 0; ++kept) start = weir::cut_to(text, start - 1).size();
    return start == 0 ? "***" : "***" + std::string(text.substr(start));
  }

  std::vector<std::string> names_;
  size_t keep_;
  std::vector<size_t> places_;
};

}  // namespace

WEIR_PLUGIN("1.0.0", Redact)
