// An upload as one of Arrow's streams. Its failures are thrown through Arrow, which writes on the caller's
// thread.
#pragma once

#include <arrow/io/interfaces.h>

#include "plugins/lib/store/store.hpp"

namespace weir::files {

class ArrowOutput : public arrow::io::OutputStream {
 public:
  explicit ArrowOutput(std::unique_ptr<Upload> upload) : upload_(std::move(upload)) {}

  int64_t size() const { return size_; }
  void finish() { std::exchange(upload_, nullptr)->finish(); }
  // Arrow's writers write their endings when they are destroyed, and must not fail then.
  void abandon() { upload_.reset(); }

  using OutputStream::Write;
  arrow::Status Write(const void* bytes, int64_t size) override {
    if (upload_) upload_->append({static_cast<const char*>(bytes), static_cast<size_t>(size)});
    size_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  std::unique_ptr<Upload> upload_;
  int64_t size_ = 0;
};

inline void check_written(const arrow::Status& status) {
  if (!status.ok()) throw data_error("cannot encode the rows: " + printable(status.message()));
}

template <class Value>
Value written(arrow::Result<Value> result) {
  check_written(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace weir::files
