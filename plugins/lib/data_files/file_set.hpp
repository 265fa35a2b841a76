// Writes rows into as many files as their partitions and the size limit call for, in bounded memory.
#pragma once

#include "plugins/lib/columns/row_hash.hpp"
#include "plugins/lib/data_files/partitioning.hpp"
#include "plugins/lib/formats/file_writer.hpp"

namespace weir::files {

struct WrittenFile {
  std::string name;  // From the set's folder.
  int64_t rows = 0;
  int64_t bytes = 0;
  Batch partition;  // One row.
  std::vector<Statistics> statistics;
};

struct FileSetSpec {
  std::string folder;
  std::string stem;  // A file's name is this and a number.
  Schema columns;
  Partitioning partitioning;
  FileFormat format;
  int64_t file_bytes = 0;
  int64_t memory_bytes = 0;
};

// The option `file_size`.
Option file_size_option();

class FileSet {
 public:
  FileSet(Store& store, FileSetSpec spec) : store_(store), spec_(std::move(spec)) {}

  const FileSetSpec& spec() const { return spec_; }
  void add(const Batch& batch);
  // For a reader that needs the columns though there are no rows.
  void add_empty_file();
  const std::vector<WrittenFile>& finish();
  // Removes what it wrote, as far as it can.
  void discard() noexcept;

 private:
  struct Part {
    Batch values;
    std::vector<Batch> held;
    int64_t held_bytes = 0;  // Of the row group under way.
    std::unique_ptr<FileWriter> writer;
    WrittenFile file;
    int64_t last_used = 0;
    int64_t groups = 0;
  };

  void hold(Part& part, const Batch& rows);
  void write_held(Part& part);
  void flush(Part& part);
  void open(Part& part);
  void close(Part& part);
  int64_t group_bytes() const;

  Store& store_;
  FileSetSpec spec_;
  std::map<RowHash, Part> parts_;
  std::vector<Part*> open_;
  int64_t held_bytes_ = 0;
  int64_t flushes_ = 0;
  int opened_ = 0;
  std::vector<WrittenFile> written_;
};

}  // namespace weir::files
