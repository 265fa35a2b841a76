// CSV and JSON Lines. Values have plugin.h's text forms.
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include "plugins/lib/formats/arrow/arrow_output.hpp"
#include "plugins/lib/formats/arrow/parts.hpp"

namespace weir::files {
namespace {

// Adds a value that is not NULL to a line.
using Speller = void (*)(const Array& values, size_t row, std::string& line);

// Text is always quoted, so that no reader takes it for NULL or a number.
void spell_csv_text(const Array& values, size_t row, std::string& line) {
  line += values.type().is_text() ? enclosed(values.bytes(row), '"') : enclosed(values.text(row), '"');
}
std::string guarded(std::string_view text) {
  const bool needs_guard =
      text.starts_with(formula_guard) || text.substr(0, 1).find_first_of("=+-@\t\r\n") == 0;
  return enclosed(needs_guard ? formula_guard + std::string(text) : std::string(text), '"');
}

void spell_guarded_text(const Array& values, size_t row, std::string& line) {
  line += guarded(values.text(row));
}

void spell_bare(const Array& values, size_t row, std::string& line) { line += values.text(row); }
void spell_json_text(const Array& values, size_t row, std::string& line) {
  line += Json(values.text(row)).dump();
}

void spell_json_float(const Array& values, size_t row, std::string& line) {
  const std::string text = values.text(row);
  line += is_digit(text.back()) ? text : '"' + text + '"';
}

// Any other JSON goes in a string, where its spacing survives and null is not NULL.
void spell_json_value(const Array& values, size_t row, std::string& line) {
  const std::string text = values.text(row);
  line += nests_in_json(text) && text.find_first_of("\r\n") == std::string::npos ? text : Json(text).dump();
}

Speller speller_for(Type type, const FileFormat& format) {
  type = plain_type(type);
  if (format.guards_formulas && type.is_text()) return spell_guarded_text;
  if (format.name == "csv") return type.is_bytes() ? spell_csv_text : spell_bare;
  if (type == Kind::json) return spell_json_value;
  if (type.is_float()) return spell_json_float;
  return type.kind <= Kind::decimal ? spell_bare : spell_json_text;
}

class TextWriter : public FileWriter {
 public:
  TextWriter(std::unique_ptr<Upload> upload, const Schema& columns, const FileFormat& format)
      : output_(std::make_shared<ArrowOutput>(std::move(upload))),
        stream_(output_),
        json_(format.name == "jsonl") {
    if (format.compression == "gzip") {
      codec_ = written(arrow::util::Codec::Create(arrow::Compression::GZIP, 6));
      stream_ = written(arrow::io::CompressedOutputStream::Make(codec_.get(), output_));
    }
    for (const Column& column : columns) {
      const std::string separator = spellers_.empty() ? "" : ",";
      leads_.push_back(json_ ? (spellers_.empty() ? "{" : separator) + Json(column.name).dump() + ":"
                             : separator);
      spellers_.push_back(speller_for(column.type, format));
    }
    const auto heading = [&](const Column& column) {
      return format.guards_formulas ? guarded(column.name) : enclosed(column.name, '"');
    };
    if (!json_) send(join(columns, ",", heading) + "\n");
  }
  ~TextWriter() override {
    output_->abandon();
    stream_.reset();
  }

  void write(const std::vector<Batch>& batches) override {
    const std::string_view null = json_ ? "null" : "";
    for (const Batch& batch : batches) {
      std::string lines;
      for (size_t row = 0; row < batch.rows; ++row) {
        for (size_t i = 0; i < spellers_.size(); ++i) {
          lines += leads_[i];
          batch[i].is_null(row) ? static_cast<void>(lines += null) : spellers_[i](batch[i], row, lines);
        }
        lines += json_ ? "}\n" : "\n";
      }
      send(lines);
    }
  }

  int64_t bytes() const override { return output_->size(); }

  std::vector<Statistics> finish() override {
    check_written(stream_->Close());
    output_->finish();
    return {};
  }

 private:
  void send(const std::string& text) { check_written(stream_->Write(text.data(), std::ssize(text))); }

  std::shared_ptr<ArrowOutput> output_;
  std::unique_ptr<arrow::util::Codec> codec_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
  bool json_;
  std::vector<std::string> leads_;  // What comes before each column's value.
  std::vector<Speller> spellers_;
};

}  // namespace

std::unique_ptr<FileWriter> text_writer(std::unique_ptr<Upload> upload, const Schema& columns,
                                        const FileFormat& format) {
  return std::make_unique<TextWriter>(std::move(upload), columns, format);
}

}  // namespace weir::files
