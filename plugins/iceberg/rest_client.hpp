// Requests to a REST catalog, signed or with a token.
#pragma once

#include <weir/context.hpp>
#include <weir/options.hpp>

#include "plugins/lib/http/http.hpp"
#include "plugins/lib/store/s3/signer.hpp"

namespace weir::iceberg {

Option auth_option();
using http::escaped;

struct Reply {
  long status = 0;
  Json body;
};

class RestClient {
 public:
  // `options` are the target's.
  RestClient(const Json& options, Context context);

  const std::string& url() const { return url_; }
  // Throws, unless the status is one of success or of `expected`.
  Reply send(const std::string& method, const std::string& path, const Json& body = {},
             std::initializer_list<long> expected = {});

 private:
  Reply perform(http::Request request);
  void fetch_token();

  std::string url_;
  Json auth_;
  std::string type_;
  std::string token_;
  files::Signer sign_;
  http::Client http_;
};

}  // namespace weir::iceberg
