// Signs requests to other services of AWS, with the key and the region of the option `s3`.
#pragma once

#include "plugins/lib/http/http.hpp"

namespace weir::files {

using Signer = std::function<void(http::Request&)>;

// Load it on demand from "store_s3".
extern "C" void weir_aws_signer(const Json& settings, const std::string& service, Signer& signer);

}  // namespace weir::files
