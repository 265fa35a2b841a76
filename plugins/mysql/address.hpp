// Where a server is, and how to log in there.
#pragma once

#include <weir/json.hpp>

namespace weir::mysql {

struct Address {
  enum class Tls : uint8_t { disabled, preferred, required, verified };
  struct Host {
    std::string name;
    unsigned port = 0;
  };

  // From the options `url` and `password`. Its errors quote no part of either.
  static Address of(const Json& options);

  std::vector<Host> hosts;  // The first that answers is used.
  std::string user;
  std::string password;
  std::string database;
  std::string socket;
  Tls tls = Tls::preferred;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;
};

}  // namespace weir::mysql
