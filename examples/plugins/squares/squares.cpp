// A whole incremental source: a table of numbers that carries on where the last run stopped.
#include <weir/source.hpp>

namespace {

class Squares : public weir::Source {
 public:
  static weir::About about() {
    return {.name = "squares",
            .summary = "The numbers from 1 up, each with its square",
            .options = {weir::Option::integer("up_to", "The last number").by_default(10)}};
  }

  explicit Squares(const weir::Setup& setup) : up_to_(setup.options.at("up_to")) {}

  std::vector<weir::Dataset> list() override {
    return {{"", "squares", WEIR_DATASET_FEED | WEIR_DATASET_UNIQUE_KEY, columns_}};
  }

  void read(const weir::Read& read, const weir::Output& out) override {
    int64_t last = weir::parse_checkpoint(read.dataset().checkpoint, 1).value("last", int64_t{0});
    out.schema(columns_, WEIR_FEED_UNIQUE_KEYS);
    weir::BatchBuilder rows(columns_);
    while (last < up_to_) {
      ++last;
      rows[0].append_value(last);
      rows[1].append_value(last * last);
      if (rows.full() || last == up_to_) {
        out.rows(rows.finish());
        out.checkpoint(weir::Json{{"version", 1}, {"last", last}}.dump());
      }
    }
  }

 private:
  weir::Schema columns_{{"n", weir::Kind::int64, 1}, {"square", weir::Kind::int64}};
  int64_t up_to_;
};

}  // namespace

WEIR_PLUGIN("1.0.0", Squares)
