// How rows reach the cluster: in a stage, which is a short-lived Iceberg table of Parquet files.
#pragma once

#include "plugins/lib/data_files/file_set.hpp"
#include "plugins/trino/cluster.hpp"

namespace weir::trino {

// The folder that holds a pipeline's stages, and the schema in which they are registered.
class StagingArea {
 public:
  static Option option();
  StagingArea(Cluster& cluster, const Json& settings, std::string schema);

  Cluster& cluster() { return cluster_; }
  files::Store& store() { return *store_; }
  std::string folder_of(const std::string& stage) const { return url_ + "/" + stage; }
  std::string table_of(const std::string& stage) const {
    return cluster_.name_of(schema_, table_name(stage));
  }

  // Later stages belong to this scope, so the next run that loads the scope may remove them.
  void set_owner(const std::string& scope);
  // The stages of runs that were killed, or whose commits will be refused.
  std::vector<std::string> leftovers();
  bool is_in_use_here(const std::string& stage) const;
  void remove(const std::string& stage);

 private:
  friend class InputRows;
  static std::string table_name(const std::string& stage) { return "_weir_stage_" + stage; }

  Cluster& cluster_;
  std::string url_;
  std::string schema_;
  std::unique_ptr<files::Store> store_;
  std::string owner_ = "0";
};

// Rows for a statement to read, in columns named c0, c1 and so on. A few go inline, and more in a stage.
class InputRows {
 public:
  InputRows(StagingArea& staging, const Schema& columns);
  InputRows(const InputRows&) = delete;
  InputRows& operator=(const InputRows&) = delete;
  // Removes its stage, unless that is kept.
  ~InputRows();

  static constexpr size_t most_inline_rows = 200;

  void add(const Batch& batch);
  // For a FROM clause. No rows may be added afterwards.
  std::string sql();
  // Puts the rows in a stage however few they are, and gives its name. It must come before `sql`.
  const std::string& stage();
  // False if another run has removed the stage.
  bool is_intact();
  void keep() { is_kept_ = true; }

 private:
  void publish();

  StagingArea& staging_;
  Schema columns_;
  std::vector<Batch> held_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  std::string stage_;
  std::optional<files::FileSet> files_;
  std::vector<std::string> published_;
  bool is_kept_ = false;
};

}  // namespace weir::trino
