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

}  // namespace weir::files
