// Parquet, through Arrow.
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <format>
#include <fstream>

#include "plugins/common/widening.hpp"
#include "plugins/files/arrow_columns.hpp"
#include "plugins/files/arrow_errors.hpp"
#include "plugins/files/format.hpp"
#include "plugins/files/input.hpp"

namespace weir::files {
namespace {

// Parquet is read from its end, which a gzip stream does not allow.
std::shared_ptr<arrow::io::RandomAccessFile> open_seekable(const File& file, const Context& context) {
  if (!file.gzipped) return value_of(arrow::io::ReadableFile::Open(file.path), file.name);
  static std::atomic<int> made = 0;
  const std::string path = std::format("{}/unzipped-{}.parquet", context.temporary_folder(), ++made);
  std::ofstream copy(path, std::ios::binary);
  const ByteReader read = open_bytes(file);
  std::string chunk(size_t{1} << 20U, '\0');
  while (const size_t size = read(chunk.data(), chunk.size()))
    copy.write(chunk.data(), static_cast<std::streamsize>(size));
  if (!copy.flush())
    throw config_error("there is no room in the temporary folder to unzip " + file.name + "; set TMPDIR");
  auto opened = value_of(arrow::io::ReadableFile::Open(path), file.name);
  std::filesystem::remove(path);
  return opened;
}

int64_t rows_per_batch(const parquet::FileMetaData& metadata) {
  int64_t widest_row = 1;
  for (int i = 0; i < metadata.num_row_groups(); ++i) {
    const auto group = metadata.RowGroup(i);
    widest_row = std::max(widest_row, group->total_byte_size() / std::max<int64_t>(1, group->num_rows()));
  }
  return std::clamp<int64_t>(static_cast<int64_t>(batch_bytes) / widest_row, 1, batch_rows);
}

std::unique_ptr<parquet::arrow::FileReader> open_parquet(const File& file, const Context& context) {
  // Page by page, so that memory does not depend on the size of a row group.
  parquet::ReaderProperties pages;
  pages.enable_buffered_stream();
  pages.set_buffer_size(int64_t{1} << 18U);
  pages.set_page_checksum_verification(true);
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(open_seekable(file, context), pages), file.name);
  parquet::ArrowReaderProperties columns;
  columns.set_pre_buffer(false);
  columns.set_arrow_extensions_enabled(true);
  columns.set_batch_size(rows_per_batch(*builder.raw_reader()->metadata()));
  // As nanoseconds, Spark's old timestamps would wrap round outside the years 1677 to 2262.
  columns.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return value_of(builder.properties(columns)->Build(), file.name);
}

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

class ParquetFormat : public Format {
 public:
  ParquetFormat(const Json& knowledge, Context context) : context_(std::move(context)) {
    for (const Json& column : knowledge.value("types", Json::array()))
      columns_.emplace_back(column.at(0), parse_type(column.at(1).get<std::string>()));
  }

  void survey(const File& file, bool /*sample*/) override {
    if (!std::exchange(surveyed_, true)) columns_.clear();
    const auto reader = open_parquet(file, context_);
    std::set<std::string> names;
    for (const auto& field : reader->manifest().schema_fields) {
      const auto& type = *field.field->type();
      Column column(field.field->name(), type_for(type));
      if (!names.insert(column.name).second)
        throw data_error(file.name + ": two columns are named " + shown(column.name));
      column.metadata[WEIR_META_NATIVE] = type.ToString();
      if (type.id() == arrow::Type::NA) column.metadata[WEIR_META_GUESSED] = "nothing";
      if (!columns_.has(column.name)) columns_.push_back(column);
      Column& known = columns_.named(column.name);
      if (known.metadata.contains(WEIR_META_GUESSED)) known = column;
      const auto common = type.id() == arrow::Type::NA ? known.type : common_type(known.type, column.type);
      if (!common)
        throw data_error(std::format("{}: column {} is {}, but {} in an earlier file", file.name,
                                     shown(column.name), type_name(column.type), type_name(known.type)));
      known.type = *common;
    }
  }

  Schema columns() override { return columns_; }

  Json knowledge() const override {
    Json types = Json::array();
    for (const Column& column : columns_) {
      if (!column.metadata.contains(WEIR_META_GUESSED))
        types.push_back(Json::array({column.name, type_name(column.type)}));
    }
    return {{"types", types}};
  }

  void read(const File& file, const Schema& columns, const Output& out) override {
    const auto reader = open_parquet(file, context_);
    std::vector<int> leaves;
    for (const auto& field : reader->manifest().schema_fields) {
      if (columns.has(field.field->name())) add_leaves(field, leaves);
    }
    RowWriter cuts(columns, context_, out);
    for (int group = 0; group < reader->num_row_groups(); ++group) {
      const auto batches = value_of(reader->GetRecordBatchReader({group}, leaves), file.name);
      while (const auto batch = value_of(batches->Next(), file.name)) emit(*batch, file, columns, cuts, out);
    }
  }

 private:
  static void emit(const arrow::RecordBatch& from, const File& file, const Schema& columns, RowWriter& cuts,
                   const Output& out) {
    Batch batch{static_cast<size_t>(from.num_rows()), {}};
    bool has_cut_key = false;
    for (const Column& column : columns) {
      const auto values = from.GetColumnByName(column.name);
      std::vector<size_t> cut;
      batch.columns.push_back(
          values ? convert(values, column.type, cut, file.name + ", column " + shown(column.name))
                 : repeated(column.type, std::nullopt, batch.rows));
      for (const size_t row : cut) cuts.note_cut(batch.columns.size() - 1, row);
      has_cut_key = has_cut_key || (column.key > 0 && !cut.empty());
    }
    if (!has_cut_key) {
      out.rows(std::move(batch));
      return;
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      for (size_t row = 0; row < batch.rows; ++row) cuts[i].append_from(batch[i], row);
    }
    cuts.flush();
  }

  Context context_;
  Schema columns_;
  bool surveyed_ = false;
};

}  // namespace

std::unique_ptr<Format> parquet_format(const Json& knowledge, const Context& context) {
  return std::make_unique<ParquetFormat>(knowledge, context);
}

}  // namespace weir::files
