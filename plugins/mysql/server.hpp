// What a source's reads share.
#pragma once

#include "plugins/lib/binlog/values.hpp"
#include "plugins/mysql/coming_renames.hpp"

namespace weir::mysql {

struct Server {
  explicit Server(const Setup& setup)
      : connection(Address::of(setup.options), setup.context),
        zero_dates_are_null(ZeroDates::are_null(setup.options)) {}

  const Context& context() const { return connection.context(); }

  Connection connection;
  bool zero_dates_are_null;
  Catalog catalog{connection};
  Binlog binlog{connection};
  Charsets charsets{connection};
  RenameFinder renames{binlog, charsets};
};

}  // namespace weir::mysql
