#include "plugins/lib/store/s3/aws.hpp"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/ClientConfiguration.h>
#include <aws/core/utils/HashingUtils.h>

#include "plugins/lib/store/s3/signer.hpp"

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

void weir_aws_signer(const Json& settings, const std::string& service, Signer& signer) {
  signer = [credentials = aws_credentials(settings),
            scope = "aws:amz:" + aws_region(settings) + ":" + service](http::Request& request) {
    using Aws::Utils::HashingUtils;
    // Asked for each time, since a temporary key is renewed.
    const auto key = credentials->GetAWSCredentials();
    request.signature_scope = scope;
    request.user = key.GetAWSAccessKeyId();
    request.password = key.GetAWSSecretKey();
    request.headers.push_back("x-amz-content-sha256: " +
                              HashingUtils::HexEncode(HashingUtils::CalculateSHA256(request.body)));
    if (!key.GetSessionToken().empty())
      request.headers.push_back("x-amz-security-token: " + key.GetSessionToken());
  };
}

}  // namespace weir::files
