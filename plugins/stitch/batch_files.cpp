#include "plugins/stitch/batch_files.hpp"

#include "plugins/lib/formats/parquet_reader.hpp"

namespace weir::stitch {
namespace {

// A row group at a time. The stream's schema, and not the file's, decides the types.
class ParquetLines {
 public:
  ParquetLines(const files::File& file, const Context& context) : reader_(file, context) {
    for (size_t i = 0; i < reader_.columns().size(); ++i) places_.emplace_back(i);
  }

  size_t read(char* buffer, size_t size) {
    while (at_ == text_.size() && group_ < reader_.groups()) {
      text_.clear();
      at_ = 0;
      reader_.read(group_++, places_, reader_.columns(), [&](const Batch& batch) { spell(batch); });
    }
    const size_t count = text_.copy(buffer, size, at_);
    at_ += count;
    return count;
  }

 private:
  void spell(const Batch& batch) {
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i < batch.columns.size(); ++i) {
        const Type type = batch[i].type();
        const std::string value = batch[i].is_null(row) ? "null" : batch[i].text(row);
        const bool bare = batch[i].is_null(row) || type.kind <= Kind::decimal || type == Kind::json;
        text_ += (i == 0 ? "{" : ",") + Json(reader_.columns()[i].name).dump() + ":" +
                 (bare ? value : Json(value).dump());
      }
      text_ += "}\n";
    }
  }

  files::ParquetReader reader_;
  files::ParquetReader::Places places_;
  int group_ = 0;
  std::string text_;
  size_t at_ = 0;
};

}  // namespace

files::ByteReader batch_as_lines(files::File file, const Json& encoding, const Context& context) {
  const Json format = encoding.value("format", Json());
  // In Parquet the compression is the file's own.
  file.gzipped = format == "jsonl" && encoding.value("compression", Json()) == "gzip";
  if (format == "jsonl") return files::open_bytes(file);
  if (format != "parquet")
    throw config_error("a BATCH has the format " + format.dump() + "; set the tap to jsonl or parquet");
  return [lines = std::make_shared<ParquetLines>(file, context)](char* buffer, size_t size) {
    return lines->read(buffer, size);
  };
}

}  // namespace weir::stitch
