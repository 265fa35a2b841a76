// HTTP requests, through libcurl.
#pragma once

#include <memory>
#include <weir/context.hpp>

namespace weir::http {

struct Request {
  std::string method;
  std::string url;
  std::string body;
  std::vector<std::string> headers;
  // For basic authentication, or with `signature_scope` an AWS key.
  std::string user;
  std::string password;
  std::string signature_scope;
  bool ignores_cancel = false;  // Such a request gets little time.
};

struct Response {
  long status = 0;
  std::string body;

  bool is_transient() const { return status >= 500 || status == 408 || status == 429; }
  bool is_denial() const { return status == 401 || status == 403; }
};

// Keeps its connection open between requests.
class Client {
 public:
  // `peer` is what messages call the server.
  Client(Context context, std::string peer);
  Response send(const Request& request);

 private:
  Context context_;
  std::string peer_;
  std::shared_ptr<void> curl_;
};

// For a part of a url.
std::string escaped(std::string_view text);

}  // namespace weir::http
