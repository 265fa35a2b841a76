// Global transaction ids, which name a transaction alike on a server and on all its replicas.
#pragma once

#include <map>

#include "plugins/lib/binlog/wire.hpp"

namespace weir::mysql {

enum class Flavour : uint8_t { mysql, mariadb };

struct Gtid {
  // On MySQL, a server's UUID and perhaps ":tag". On MariaDB, "domain-server".
  std::string source;
  uint64_t number = 0;

  auto operator<=>(const Gtid&) const = default;
  // As the server spells it.
  std::string text() const;
};

// MariaDB's numbers may have gaps, and one of its ids stands for all earlier ones of the same source.
class GtidSet {
 public:
  // As in @@gtid_executed or @@gtid_binlog_state. Nothing if it is not that flavour's.
  static std::optional<GtidSet> parse(std::string_view text, Flavour flavour);
  std::string text() const;
  // For MySQL's request for the log.
  std::string encoded() const;
  // For MariaDB's: the last of each domain.
  GtidSet heads() const;

  bool contains(const Gtid& gtid) const;
  bool contains(const GtidSet& other) const;
  // It grows with the set.
  uint64_t size() const;
  std::optional<Gtid> last_of(const std::string& source) const;

  void add(const Gtid& gtid);
  void add(const GtidSet& other);
  void keep_only(const GtidSet& other);
  // Without that id, and the later ones of its source.
  GtidSet before(const Gtid& gtid) const;

  bool operator==(const GtidSet&) const = default;

 private:
  using Spans = std::vector<std::pair<uint64_t, uint64_t>>;  // Each one's first and last. They do not touch.

  void add(const std::string& source, uint64_t first, uint64_t last);
  bool add_mysql(std::string_view text);
  bool add_mariadb(std::string_view text);

  std::map<std::string, Spans> sources_;
};

std::string uuid_text(std::string_view bytes);

}  // namespace weir::mysql
