// One attempt at a commit to one table: files come and go, and make a snapshot.
#pragma once

#include "plugins/iceberg/live_rows.hpp"

namespace weir::iceberg {

class Revision {
 public:
  // `updates` change the schema or the spec, which the new files then have.
  Revision(Lake& lake, Table name, Metadata base, Json updates = Json::array());

  const Metadata& table() const { return next_; }
  // As they were before.
  LiveRows& rows();

  void add(Json record, int spec);
  void remove(const ContentFile& file) { removed_.insert(file.path()); }
  // Writes the live rows of the file anew, less those of `marks`, as `columns` and in the default spec.
  void rewrite(const ContentFile& file, const Schema& columns, const Marks& marks = {});
  // By data file: writes position deletes for the marked rows.
  void mark(const std::vector<std::pair<const ContentFile*, const Marks*>>& marked);
  void set_property(const std::string& name, const std::string& value);
  // The rows stay the same, and small manifests are joined.
  void only_tidies() { tidies_ = true; }

  // Does all but tell the catalog.
  void write_files();
  void discard() noexcept;
  // Nothing if another commit came first; the files that it wrote are then removed.
  std::optional<Metadata> commit();

 private:
  void add_snapshot();
  std::vector<Json> write_manifests(const Json& snapshot);
  Json summary() const;
  void put(const std::string& url, const std::string& bytes);

  Lake& lake_;
  Table name_;
  Metadata base_;
  Json updates_;
  Metadata next_;
  std::optional<LiveRows> rows_;
  std::optional<files::FileSet> rewritten_;
  std::vector<ContentFile> added_;
  std::set<std::string> removed_;
  std::vector<ContentFile> found_removed_;
  std::vector<std::string> written_;
  bool tidies_ = false;
  bool has_files_ = false;
};

// A manifest with so few files that it is worth joining with others.
bool is_small_manifest(const Json& manifest);

}  // namespace weir::iceberg
