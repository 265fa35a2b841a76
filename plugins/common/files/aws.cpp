#include "plugins/common/files/aws.hpp"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/ClientConfiguration.h>
#include <aws/core/utils/HashingUtils.h>

namespace weir::files {

void start_aws() {
  struct Sdk {
    Sdk() { Aws::InitAPI(options); }
    Sdk(const Sdk&) = delete;
    Sdk& operator=(const Sdk&) = delete;
    ~Sdk() { Aws::ShutdownAPI(options); }
    Aws::SDKOptions options;
  };
  static const Sdk sdk;
}

std::string aws_region(const Json& settings) {
  start_aws();
  if (settings.contains("region")) return settings.at("region");
  // Away from AWS, asking the machine for its region takes seconds.
  return Aws::Client::ClientConfiguration(
             Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true})
      .region;
}

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> aws_credentials(const Json& settings) {
  start_aws();
  if (settings.contains("access_key") != settings.contains("secret_key"))
    throw config_error("s3: give both access_key and secret_key, or neither");
  if (!settings.contains("access_key"))
    return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(settings.value("access_key", ""),
                                                                   settings.value("secret_key", ""),
                                                                   settings.value("session_token", ""));
}

std::string sha256_hex(const std::string& text) {
  return Aws::Utils::HashingUtils::HexEncode(Aws::Utils::HashingUtils::CalculateSHA256(text));
}

AwsKey current_key(Aws::Auth::AWSCredentialsProvider& credentials) {
  const auto key = credentials.GetAWSCredentials();
  return {key.GetAWSAccessKeyId(), key.GetAWSSecretKey(), key.GetSessionToken()};
}

}  // namespace weir::files
