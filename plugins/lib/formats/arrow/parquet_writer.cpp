// Parquet, through Arrow.
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include <bitset>

#include "plugins/lib/columns/conversion.hpp"
#include "plugins/lib/formats/arrow/arrow_columns.hpp"
#include "plugins/lib/formats/arrow/arrow_output.hpp"
#include "plugins/lib/formats/arrow/parts.hpp"
#include "plugins/lib/formats/parquet_reader.hpp"

namespace weir::files {
namespace {

// A dictionary that overflows has cost its hashing for nothing.
bool repeats_its_values(const Array& values) {
  if (values.type() == Kind::boolean || values.type().is_nested()) return false;
  const size_t sampled = std::min<size_t>(values.size(), 8192);
  // There are so many bits that few values share one.
  std::bitset<size_t{1} << 18U> distinct;
  for (size_t row = 0; row < sampled; ++row)
    distinct.set(std::hash<std::string_view>()(values.is_null(row) ? "" : values.bytes(row)) %
                 distinct.size());
  return distinct.count() * 2 <= sampled;
}

std::shared_ptr<arrow::Schema> arrow_schema(const Schema& columns) {
  arrow::FieldVector fields;
  for (const Column& column : columns) {
    const std::string id = column.meta(field_id_mark);
    const std::string inner = column.meta(inner_ids_mark);
    const std::vector<int> inner_ids = Json::parse(inner.empty() ? "[]" : inner);
    fields.push_back(arrow::field(column.name, parquet_type(column.type, inner_ids),
                                  column.meta(required_mark).empty(),
                                  id.empty() ? nullptr : arrow::key_value_metadata({field_id_mark}, {id})));
  }
  return arrow::schema(fields);
}

int leaves_in(Type type) {
  int count = type.is_nested() ? 0 : 1;
  for (const Member& member : type.members()) count += leaves_in(member.type);
  return count;
}

class ParquetWriter : public FileWriter {
 public:
  ParquetWriter(std::unique_ptr<Upload> upload, const Schema& columns, std::string compression)
      : output_(std::make_shared<ArrowOutput>(std::move(upload))),
        columns_(columns),
        schema_(arrow_schema(columns)),
        compression_(std::move(compression)) {}
  ~ParquetWriter() override { output_->abandon(); }

  void write(const std::vector<Batch>& batches) override {
    if (!writer_) open(batches.front());
    for (const Batch& batch : batches) {
      arrow::ArrayVector arrays;
      for (size_t i = 0; i < columns_.size(); ++i) {
        if (!schema_->field(static_cast<int>(i))->nullable() && batch[i].null_count() > 0)
          throw data_error("column " + shown(columns_[i].name) +
                           " is required in the table, but a row has NULL there");
        const Array values = batch[i].as(columns_[i].type);
        // Arrow refuses a NULL list that has elements.
        arrays.push_back(for_parquet(values.type().is_nested() ? compacted(values) : values,
                                     schema_->field(static_cast<int>(i))->type()));
      }
      if (std::exchange(group_is_over_, false)) check_written(writer_->NewBufferedRowGroup());
      check_written(writer_->WriteRecordBatch(
          *arrow::RecordBatch::Make(schema_, static_cast<int64_t>(batch.rows), arrays)));
    }
  }

  void end_row_group() override {
    group_is_over_ = true;
    ++groups_;
  }

  // The last row group is still held, and is taken to be like those before it.
  int64_t bytes() const override {
    return writer_ && groups_ > 1 ? output_->size() * groups_ / (groups_ - 1) : output_->size();
  }

  std::vector<Statistics> finish() override {
    check_written(writer_->Close());
    output_->finish();
    const auto metadata = writer_->metadata();
    writer_.reset();
    std::vector<Statistics> all;
    int leaf = 0;
    for (const Column& column : columns_) {
      all.push_back(column.type.is_nested() ? Statistics() : of_column(*metadata, leaf, column.type));
      leaf += leaves_in(column.type);
    }
    return all;
  }

 private:
  void open(const Batch& first) {
    static const std::map<std::string, arrow::Compression::type> codecs{
        {"none", arrow::Compression::UNCOMPRESSED},
        {"gzip", arrow::Compression::GZIP},
        {"snappy", arrow::Compression::SNAPPY},
        {"zstd", arrow::Compression::ZSTD}};
    parquet::WriterProperties::Builder pages;
    pages.compression(codecs.at(compression_))->enable_store_decimal_as_integer()->enable_page_checksum();
    pages.memory_pool(memory_pool())
        ->disable_write_page_index()
        ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
        ->max_row_group_length(INT64_MAX);
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (!repeats_its_values(first[i])) pages.disable_dictionary(columns_[i].name);
    }
    parquet::ArrowWriterProperties::Builder columns;
    columns.set_use_threads(first.rows >= 1000);
    writer_ = written(
        parquet::arrow::FileWriter::Open(*schema_, memory_pool(), output_, pages.build(), columns.build()));
  }

  static Statistics of_column(const parquet::FileMetaData& metadata, int leaf, Type type) {
    Statistics total{.nulls = 0};
    bool bounded = true;
    for (int i = 0; i < metadata.num_row_groups(); ++i) {
      const auto group = metadata.RowGroup(i);
      const Statistics part = statistics_of(*group->ColumnChunk(leaf), type);
      total.bytes += part.bytes;
      total.nulls = total.nulls && part.nulls ? std::optional(*total.nulls + *part.nulls) : std::nullopt;
      // Parquet leaves out a bound that is very long.
      bounded = bounded && (part.lower || part.nulls == group->num_rows());
      if (!part.lower) continue;
      total.lower = std::min(total.lower.value_or(*part.lower), *part.lower);
      total.upper = std::max(total.upper.value_or(*part.upper), *part.upper);
    }
    if (!bounded) total.lower = total.upper = std::nullopt;
    return total;
  }

  std::shared_ptr<ArrowOutput> output_;
  Schema columns_;
  std::shared_ptr<arrow::Schema> schema_;
  std::string compression_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  bool group_is_over_ = true;
  int64_t groups_ = 0;
};

}  // namespace

std::unique_ptr<FileWriter> parquet_writer(std::unique_ptr<Upload> upload, const Schema& columns,
                                           const FileFormat& format) {
  return std::make_unique<ParquetWriter>(std::move(upload), columns, format.compression);
}

}  // namespace weir::files
