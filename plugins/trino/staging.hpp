// Rows on their way to the cluster: Parquet files, which it reads as a short-lived Iceberg table.
#pragma once

#include "plugins/lib/data_files/file_set.hpp"
#include "plugins/trino/cluster.hpp"

namespace weir::trino {

class Staging {
 public:
  static Option option();
  // `schema` is where the stages are registered.
  Staging(Cluster& cluster, const Json& settings, std::string schema);

  Cluster& cluster() { return cluster_; }
  files::Store& store() { return *store_; }
  std::string folder_of(const std::string& stage) const { return url_ + "/" + stage; }
  std::string table_of(const std::string& stage) const {
    return cluster_.name_of(schema_, table_name(stage));
  }

  // The stages made from here on are for this scope, and whoever loads it next may clear them away.
  void work_for(const std::string& scope);
  // What runs that were killed, or that are bound to fail, have left.
  std::vector<std::string> leftovers();
  bool is_in_use_here(const std::string& stage) const;
  void remove(const std::string& stage);

 private:
  friend class Relation;
  static std::string table_name(const std::string& stage) { return "_weir_stage_" + stage; }

  Cluster& cluster_;
  std::string url_;
  std::string schema_;
  std::unique_ptr<files::Store> store_;
  std::string owner_ = "0";
};

// Rows for a statement to read, in columns named c0, c1 and so on. A few go in its text, and more in a stage.
class Relation {
 public:
  Relation(Staging& staging, const Schema& columns);
  Relation(const Relation&) = delete;
  Relation& operator=(const Relation&) = delete;
  // Removes its stage, unless that is kept.
  ~Relation();

  static constexpr size_t most_written_rows = 200;

  void add(const Batch& batch);
  // After the last rows.
  std::string sql();
  // Before that: makes it a stage however small it is, and gives its name.
  const std::string& stage();
  // False if a rival has cleared it away.
  bool is_intact();
  void keep() { is_kept_ = true; }

 private:
  void publish();

  Staging& staging_;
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
