#include "plugins/apply/long_values.hpp"

#include <unistd.h>
#include <weir/builder.hpp>

#include <fcntl.h>
#include <format>

namespace weir::apply {
namespace {

constexpr size_t longest_kept = 8192;
// A value that starts so is put aside too, however short it is.
constexpr std::string_view stub_mark = "\x01weir ";

bool may_be_long(const Column& column) {
  return column.type.is_bytes() && column.key == 0 && !column.name.starts_with("_weir_");
}

bool is_stub(const Array& values, size_t row) {
  return !values.is_null(row) && values.bytes(row).starts_with(stub_mark);
}

bool is_put_aside(const Array& values, size_t row) {
  return !values.is_null(row) && (values.bytes(row).size() > longest_kept || is_stub(values, row));
}

}  // namespace

Error LongValues::failure() const {
  return config_error(std::format("cannot use a file in {}: {}", context_.temporary_folder(),
                                  std::generic_category().message(errno)));
}

std::string LongValues::stub_for(std::string_view value) {
  if (!file_) {
    std::string path = context_.temporary_folder() + "/values-XXXXXX";
    file_.reset(fdopen(mkostemp(path.data(), O_CLOEXEC), "w+"));
    if (!file_ || unlink(path.c_str()) != 0) throw failure();
  }
  const auto [found, is_new] = offsets_.try_emplace(hash_text(value), size_);
  if (is_new) {
    if (fseeko(file_.get(), size_, SEEK_SET) != 0 ||
        std::fwrite(std::to_address(value.begin()), 1, value.size(), file_.get()) != value.size())
      throw failure();
    size_ += std::ssize(value);
  }
  return std::format("{}{} {}", stub_mark, found->second, value.size());
}

std::string LongValues::value_of(std::string_view stub) {
  stub.remove_prefix(stub_mark.size());
  const size_t space = stub.find(' ');
  std::string value(parse_number<size_t>(stub.substr(space + 1)).value(), '\0');
  if (fseeko(file_.get(), parse_number<int64_t>(stub.substr(0, space)).value(), SEEK_SET) != 0 ||
      std::fread(value.data(), 1, value.size(), file_.get()) != value.size())
    throw failure();
  return value;
}

Batch LongValues::put_aside(const Schema& columns, Batch batch) {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!may_be_long(columns[i])) continue;
    const Array values = batch[i];
    size_t first = 0;
    while (first < batch.rows && !is_put_aside(values, first)) ++first;
    if (first == batch.rows) continue;
    ColumnBuilder shortened(values.type());
    for (size_t row = 0; row < batch.rows; ++row)
      is_put_aside(values, row) ? shortened.append_bytes(stub_for(values.bytes(row)))
                                : shortened.append_from(values, row);
    batch.columns[i] = shortened.finish();
  }
  return batch;
}

void LongValues::bring_back(const Schema& columns, const Batch& batch, const BatchVisitor& visit) {
  if (offsets_.empty()) {
    visit(batch);
    return;
  }
  BatchBuilder rows(columns);
  for (size_t row = 0; row < batch.rows; ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      may_be_long(columns[i]) && is_stub(batch[i], row) ? rows[i].append_bytes(value_of(batch[i].bytes(row)))
                                                        : rows[i].append_from(batch[i], row);
    }
    if (rows.full() || row + 1 == batch.rows) visit(rows.finish());
  }
}

void LongValues::clear() {
  file_.reset();
  size_ = 0;
  offsets_.clear();
}

}  // namespace weir::apply
