// AWS credentials and regions: those of the option `s3`, else the SDK's usual chain.
#pragma once

#include <weir/json.hpp>

namespace Aws::Auth {
class AWSCredentialsProvider;
}

namespace weir::files {

void start_aws();
std::string aws_region(const Json& settings);
std::shared_ptr<Aws::Auth::AWSCredentialsProvider> aws_credentials(const Json& settings);

// For a signature.
std::string sha256_hex(const std::string& text);

struct AwsKey {
  std::string id;
  std::string secret;
  std::string session_token;
};
// As it is now: a temporary key is renewed.
AwsKey current_key(Aws::Auth::AWSCredentialsProvider& credentials);

}  // namespace weir::files
