#include "plugins/postgres/attached_rows.hpp"

#include <format>

#include "plugins/lib/columns/row_hash.hpp"

namespace weir::postgres {

constexpr const char* separator = "\x1f";

AttachedRows::AttachedRows(Connection& connection, const TableFacts& table,
                           const std::vector<uint32_t>& partitions, const std::vector<std::string>& key,
                           int64_t most_bytes) {
  // By way of the parent, which is all that the role may be allowed to read.
  const std::string inside = join(partitions, " OR ", [&](uint32_t oid) {
    return connection.value("SELECT coalesce(pg_get_partition_constraintdef($1), 'true')",
                            {std::to_string(oid)});
  });
  const auto most = static_cast<size_t>(most_bytes) / sizeof(uint64_t);
  const std::vector<Field> fields{{{"key", Kind::text}, Form::text}};
  RowWriter writer(columns_of(fields), connection.context(), Output([&](const Event& event) {
                     for (size_t row = 0; row < event.batch.rows; ++row)
                       hashes_.push_back(hash_text(event.batch[0].bytes(row))[0]);
                   }));
  copy_out(connection, fields,
           std::format("(SELECT concat_ws({}, {}) AS key FROM {} WHERE {} LIMIT {}) AS keys",
                       literal(separator), join(key, ", ", identifier), table.sql_name, inside, most),
           writer);
  too_many_ = hashes_.size() == most;
  std::ranges::sort(hashes_);
  noted_.resize(hashes_.size());
}

void AttachedRows::note(const std::vector<std::string_view>& key, bool is_brought) {
  const uint64_t hash =
      hash_text(join(key, separator, [](std::string_view part) { return std::string(part); }))[0];
  const auto found = std::ranges::lower_bound(hashes_, hash);
  if (found != hashes_.end() && *found == hash)
    noted_[static_cast<size_t>(found - hashes_.begin())] = is_brought;
}

}  // namespace weir::postgres
