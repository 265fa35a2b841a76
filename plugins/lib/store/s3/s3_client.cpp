#include "plugins/lib/store/s3/s3_client.hpp"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/RetryStrategy.h>
#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <format>

#include "plugins/lib/http/certificates.hpp"
#include "plugins/lib/store/s3/signer.hpp"

namespace weir::files {
namespace {

namespace model = Aws::S3::Model;
using Code = Aws::Http::HttpResponseCode;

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

// The region and the credentials are those of the option `s3`, else those that the SDK finds.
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

std::pair<std::string, std::string> bucket_and_key(const std::string& url) {
  const size_t start = url.find("://") + 3;
  const size_t slash = std::min(url.find('/', start), url.size());
  return {url.substr(start, slash - start), url.substr(std::min(slash + 1, url.size()))};
}

// A request's body, without a copy.
class Body : Aws::Utils::Stream::PreallocatedStreamBuf, public std::iostream {
 public:
  explicit Body(std::string_view bytes)
      : PreallocatedStreamBuf(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                              bytes.size()),
        std::iostream(this) {}
};

template <class Request>
void set_body(Request& request, std::string_view bytes) {
  request.SetBody(std::make_shared<Body>(bytes));
  request.SetContentLength(static_cast<int64_t>(bytes.size()));
}

template <class Outcome>
bool failed_with(const Outcome& outcome, Code code) {
  return !outcome.IsSuccess() && outcome.GetError().GetResponseCode() == code;
}

template <class Outcome>
bool lacks_key(const Outcome& outcome) {
  return failed_with(outcome, Code::NOT_FOUND) && outcome.GetError().GetExceptionName() != "NoSuchBucket";
}

int64_t nanoseconds_of(const Aws::Utils::DateTime& time) { return time.Millis() * 1'000'000; }

}  // namespace

S3Client::S3Client(const Json& settings, Context context) : context_(std::move(context)) {
  start_aws();
  Aws::S3::S3ClientConfiguration configuration(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  configuration.region = aws_region(settings);
  if (settings.contains("endpoint")) configuration.endpointOverride = settings.at("endpoint");
  // Other servers seldom have a host name for each bucket, or the newer checksums.
  configuration.useVirtualAddressing = configuration.endpointOverride.empty() &&
                                       std::getenv("AWS_ENDPOINT_URL") == nullptr &&
                                       std::getenv("AWS_ENDPOINT_URL_S3") == nullptr;
  configuration.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  configuration.checksumConfig.responseChecksumValidation =
      Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  configuration.caFile = trusted_certificates(true);
  configuration.allowSystemProxy = true;
  configuration.connectTimeoutMs = 10'000;
  configuration.requestTimeoutMs = 60'000;
  configuration.disableExpectHeader = true;
  configuration.retryStrategy = std::make_shared<Aws::Client::StandardRetryStrategy>(3);
  client_ = std::make_shared<Aws::S3::S3Client>(aws_credentials(settings), nullptr, configuration);
}

template <class Request>
Request S3Client::request_for(const std::string& url) const {
  const auto [bucket, key] = bucket_and_key(url);
  Request request;
  request.SetBucket(bucket);
  if constexpr (requires { request.SetKey(key); }) request.SetKey(key);
  request.SetContinueRequestHandler([this](const Aws::Http::HttpRequest*) { return !context_.cancelled(); });
  return request;
}

template <class Outcome>
void S3Client::check(const Outcome& outcome, const char* verb, const std::string& url) const {
  if (outcome.IsSuccess()) return;
  context_.throw_if_cancelled();
  const auto& error = outcome.GetError();
  const Code code = error.GetResponseCode();
  std::string cause = error.GetExceptionName().empty() ? error.GetMessage() : error.GetExceptionName();
  if (error.GetExceptionName() == "NoSuchBucket") {
    cause = "there is no bucket " + shown(bucket_and_key(url).first);
  } else if (code == Code::FORBIDDEN || code == Code::UNAUTHORIZED) {
    cause = "access is denied (" + cause + "); check s3.access_key and s3.secret_key, or the AWS credentials";
  } else if (code == Code::MOVED_PERMANENTLY || cause == "AuthorizationHeaderMalformed") {
    cause = "the bucket is in another region; set s3.region";
  } else if (!error.GetExceptionName().empty()) {
    cause += ": " + error.GetMessage();
  } else if (cause.starts_with("curlCode: 60")) {
    throw config_error(std::format("cannot {} {}: {}{}", verb, url, printable(cause), certificate_advice));
  }
  const bool is_transient = error.ShouldRetry() || code == Code::REQUEST_NOT_MADE ||
                            code >= Code::INTERNAL_SERVER_ERROR || lacks_key(outcome);
  throw Error(is_transient ? WEIR_RETRY : WEIR_CONFIG,
              std::format("cannot {} {}: {}", verb, url, printable(cause)));
}

std::optional<Object> S3Client::head(const std::string& url) const {
  if (bucket_and_key(url).second.empty()) return std::nullopt;
  const auto outcome = client_->HeadObject(request_for<model::HeadObjectRequest>(url));
  // A refusal of this request comes without its cause, and a key may be allowed to list and yet not to ask.
  if (lacks_key(outcome) || failed_with(outcome, Code::FORBIDDEN)) return std::nullopt;
  check(outcome, "read", url);
  const auto& found = outcome.GetResult();
  return Object{url, std::string(last_part(url)), found.GetContentLength(),
                nanoseconds_of(found.GetLastModified()), found.GetETag()};
}

std::vector<Object> S3Client::list(const std::string& folder, Depth depth) const {
  std::string prefix = bucket_and_key(folder).second;
  if (!prefix.empty()) prefix += '/';
  auto request = request_for<model::ListObjectsV2Request>(folder);
  request.SetPrefix(prefix);
  if (depth == Depth::children) request.SetDelimiter("/");
  std::vector<Object> objects;
  for (bool more = true; more;) {
    const auto outcome = client_->ListObjectsV2(request);
    check(outcome, "list", folder);
    const auto& page = outcome.GetResult();
    for (const auto& file : page.GetContents()) {
      const std::string name = file.GetKey().substr(prefix.size());
      // Consoles make an empty object that ends in a slash, to stand for a folder.
      objects.push_back({folder + "/" + name, name, file.GetSize(), nanoseconds_of(file.GetLastModified()),
                         file.GetETag(), name.empty() || name.ends_with('/')});
    }
    for (const auto& child : page.GetCommonPrefixes()) {
      const std::string name =
          child.GetPrefix().substr(prefix.size(), child.GetPrefix().size() - prefix.size() - 1);
      objects.push_back({.url = folder + "/" + name, .name = name, .is_folder = true});
    }
    more = page.GetIsTruncated();
    request.SetContinuationToken(page.GetNextContinuationToken());
  }
  return objects;
}

std::optional<Version> S3Client::get(const std::string& url) const {
  const auto outcome = client_->GetObject(request_for<model::GetObjectRequest>(url));
  if (lacks_key(outcome)) return std::nullopt;
  check(outcome, "read", url);
  return Version{{std::istreambuf_iterator<char>(outcome.GetResult().GetBody()), {}},
                 outcome.GetResult().GetETag()};
}

void S3Client::get_range(const Object& object, int64_t offset, std::span<char> buffer) const {
  if (buffer.empty()) return;
  auto request = request_for<model::GetObjectRequest>(object.url);
  request.SetRange(std::format("bytes={}-{}", offset, offset + std::ssize(buffer) - 1));
  if (!object.etag.empty()) request.SetIfMatch(object.etag);
  const auto outcome = client_->GetObject(request);
  if (failed_with(outcome, Code::PRECONDITION_FAILED)) throw changed_while_read(object.url);
  check(outcome, "read", object.url);
  if (!outcome.GetResult().GetBody().read(buffer.data(), std::ssize(buffer)))
    throw data_error(object.url + " is cut short");
}

bool S3Client::put(const std::string& url, std::string_view bytes,
                   const std::optional<std::string>& condition) const {
  auto request = request_for<model::PutObjectRequest>(url);
  set_body(request, bytes);
  if (condition) condition->empty() ? request.SetIfNoneMatch("*") : request.SetIfMatch(*condition);
  const auto outcome = client_->PutObject(request);
  if (condition && (failed_with(outcome, Code::PRECONDITION_FAILED) || failed_with(outcome, Code::CONFLICT) ||
                    lacks_key(outcome)))
    return false;
  check(outcome, "write", url);
  return true;
}

std::string S3Client::begin_parts(const std::string& url) const {
  const auto outcome = client_->CreateMultipartUpload(request_for<model::CreateMultipartUploadRequest>(url));
  check(outcome, "write", url);
  return outcome.GetResult().GetUploadId();
}

std::string S3Client::put_part(const std::string& url, const std::string& upload, int number,
                               std::string_view bytes) const {
  auto request = request_for<model::UploadPartRequest>(url);
  request.WithUploadId(upload).SetPartNumber(number);
  set_body(request, bytes);
  const auto outcome = client_->UploadPart(request);
  check(outcome, "write", url);
  return outcome.GetResult().GetETag();
}

void S3Client::finish_parts(const std::string& url, const std::string& upload,
                            const std::vector<std::string>& etags) const {
  model::CompletedMultipartUpload parts;
  for (size_t i = 0; i < etags.size(); ++i)
    parts.AddParts(model::CompletedPart().WithPartNumber(static_cast<int>(i) + 1).WithETag(etags[i]));
  auto request = request_for<model::CompleteMultipartUploadRequest>(url);
  request.WithUploadId(upload).SetMultipartUpload(parts);
  check(client_->CompleteMultipartUpload(request), "write", url);
}

void S3Client::abandon_parts(const std::string& url, const std::string& upload) const noexcept {
  auto request = request_for<model::AbortMultipartUploadRequest>(url);
  request.SetContinueRequestHandler([](const Aws::Http::HttpRequest*) { return true; });
  client_->AbortMultipartUpload(request.WithUploadId(upload));
}

void S3Client::remove(const std::string& url) const {
  const auto outcome = client_->DeleteObject(request_for<model::DeleteObjectRequest>(url));
  if (!lacks_key(outcome)) check(outcome, "remove", url);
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
