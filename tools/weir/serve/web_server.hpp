// A read-only HTTP server, for as long as it lives.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace weir::cli {

struct Resource {
  std::string type;
  std::function<std::string()> content;
};

class WebServer {
 public:
  // `address` is HOST:PORT, or a port on loopback; port 0 is any free one. `resources` are by path.
  WebServer(const std::string& address, std::map<std::string, Resource> resources);
  ~WebServer();

  const std::string& url() const { return url_; }

 private:
  class Listener;

  std::unique_ptr<Listener> listener_;
  std::string url_;
};

}  // namespace weir::cli
