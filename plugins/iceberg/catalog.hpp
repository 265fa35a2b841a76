// Where tables are found by name, and where a commit takes effect. A namespace's levels are joined with dots.
#pragma once

#include "plugins/common/files/input.hpp"
#include "plugins/common/lake/metadata.hpp"

namespace weir::iceberg {

inline constexpr const char* state_prefix = "_weir_state_";  // And the pipeline: its table of state.

// A table that is renamed keeps its folder, which the next table of that name must not share.
inline std::string unique_location(const std::string& usual) { return usual + "-" + files::random_id(8); }

// It is discarded if it is not JSON.
inline Json parse_metadata_file(const std::string& bytes) {
  return parse_foreign(bytes.starts_with("\x1F\x8B") ? files::decompressed(bytes, "gzip") : bytes, false);
}

// The store for a url of either kind.
class Stores {
 public:
  Stores(Json options, Context context) : options_(std::move(options)), context_(std::move(context)) {}

  files::Store& at(const std::string& url) {
    if (!files::is_s3(url)) files::check_url("the table's location", url);
    auto& store = stores_[files::is_s3(url) ? 1 : 0];
    if (!store) store = files::open_store(url, options_, context_);
    return *store;
  }

 private:
  Json options_;
  Context context_;
  std::array<std::unique_ptr<files::Store>, 2> stores_;
};

class Catalog {
 public:
  Catalog() = default;
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  virtual ~Catalog() = default;

  // These do nothing if it is there already.
  virtual void create_namespace(const std::string& name) = 0;
  virtual void create(const Table& table, const Json& schema, const Json& spec, const Json& properties) = 0;

  virtual std::optional<Metadata> load(const Table& table) = 0;
  // Nothing if another commit came after `base`. After WEIR_RETRY it is not known whether it took effect.
  virtual std::optional<Metadata> commit(const Table& table, const Metadata& base, const Json& updates) = 0;
  // The files stay.
  virtual void drop(const Table& table) = 0;
};

std::unique_ptr<Catalog> sql_catalog(const Json& options, Stores& stores, const Context& context,
                                     bool read_only);
std::unique_ptr<Catalog> rest_catalog(const Json& options, const Context& context);

}  // namespace weir::iceberg
