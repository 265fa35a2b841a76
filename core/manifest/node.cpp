#include "core/manifest/node.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>
#include <weir/text.hpp>

#include <fstream>
#include <set>

namespace weir::core {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t max_file_bytes = 8'000'000;
constexpr int max_values = 500'000;
constexpr int max_depth = 32;

class YamlConverter {
 public:
  YamlConverter(std::string file, Problems& problems) : file_(std::move(file)), problems_(problems) {}

  Node convert(const YAML::Node& from, int depth) {
    if (++values_ > max_values || depth > max_depth) {
      throw Refusal(file_ + ": with its aliases expanded, it is past the limit of " +
                    std::to_string(max_values) + " values or " + std::to_string(max_depth) + " levels");
    }
    Node node;
    node.at = {file_, from.Mark().line + 1};
    if (from.IsScalar()) {
      node.shape = Node::Shape::scalar;
      node.text = checked_text(from);
      node.bare = from.Tag() == "?";
    } else if (from.IsSequence()) {
      node.shape = Node::Shape::list;
      for (const auto& item : from) node.children.push_back(convert(item, depth + 1));
    } else if (from.IsMap()) {
      node.shape = Node::Shape::map;
      add_members(from, depth, node);
    }
    return node;
  }

 private:
  std::string checked_text(const YAML::Node& scalar) {
    std::string text = printable(scalar.Scalar());
    if (text != scalar.Scalar())
      problems_.add({file_, scalar.Mark().line + 1}, "this is not UTF-8 text; save the file as UTF-8");
    return text;
  }

  void add_members(const YAML::Node& from, int depth, Node& map) {
    std::set<std::string> seen;
    for (const auto& member : from) {
      Node child = convert(member.second, depth + 1);
      child.key = checked_text(member.first);
      child.at.line = member.first.Mark().line + 1;
      if (!seen.insert(child.key).second) problems_.add(child.at, shown(child.key) + " is given twice");
      map.children.push_back(std::move(child));
    }
    // YAML's merge key, which yaml-cpp leaves to its user.
    if (auto merged = map.extract("<<")) {
      for (const Node& other : merged->shape == Node::Shape::list ? merged->children : std::vector{*merged}) {
        std::ranges::copy_if(other.children, std::back_inserter(map.children),
                             [&](const Node& child) { return seen.insert(child.key).second; });
      }
    }
  }

  std::string file_;
  Problems& problems_;
  int values_ = 0;
};

Node parse_file(const fs::path& file, const std::string& text, Problems& problems) {
  std::vector<YAML::Node> documents;
  try {
    documents = YAML::LoadAll(text);
  } catch (const YAML::DeepRecursion&) {
    throw Refusal(file.string() + ": it is nested past the limit of " + std::to_string(max_depth) +
                  " levels");
  } catch (const YAML::Exception& error) {
    // What follows a colon in yaml-cpp's messages is the text at fault, which may be a secret.
    throw Refusal(file.string() + ":" + std::to_string(error.mark.line + 1) + ": not valid YAML (" +
                  error.msg.substr(0, error.msg.find(':')) +
                  "); use plain spaces, not tabs or no-break ones, and quote a value that holds ${...}, a "
                  "colon or a leading %");
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.size() != 1 || !documents.front().IsMap()) {
    throw Refusal(file.string() + ": a manifest is one map of settings, starting with 'weir: 1'");
  }
  return YamlConverter(file.string(), problems).convert(documents.front(), 0);
}

// Maps merge member by member, unless they name different plugins; anything else is replaced.
void overlay(Node& base, Node top) {
  const Node* base_plugin = base.find("plugin");
  const Node* top_plugin = top.find("plugin");
  const bool other_plugin =
      base_plugin != nullptr && top_plugin != nullptr && base_plugin->text != top_plugin->text;
  if (base.shape != Node::Shape::map || top.shape != Node::Shape::map || other_plugin) {
    base = std::move(top);
    return;
  }
  base.at = top.at;
  for (Node& member : top.children) {
    const auto existing = std::ranges::find(base.children, member.key, &Node::key);
    if (existing != base.children.end()) {
      overlay(*existing, std::move(member));
    } else {
      base.children.push_back(std::move(member));
    }
  }
}

std::string referenced_value(std::string_view reference, const fs::path& folder) {
  const std::string name(reference.substr(reference.find(':') + 1));
  std::string value;
  if (reference.starts_with("file:")) {
    value = read_file(folder / name);
    if (value.starts_with("\xEF\xBB\xBF")) value.erase(0, 3);
    value.erase(value.find_last_not_of("\r\n") + 1);
  } else if (const char* found = std::getenv(name.c_str())) {
    value = found;
  } else {
    throw Refusal("the environment variable " + name + " is not set");
  }
  if (printable(value) != value)
    throw Refusal("the value of ${" + std::string(reference) + "} is not UTF-8 text");
  return value;
}

void substitute_references(Node& node, const fs::path& folder, Problems& problems) {
  for (Node& child : node.children) substitute_references(child, folder, problems);
  std::string result;
  for (std::string_view rest = node.text; !rest.empty();) {
    const size_t end = rest.starts_with("${env:") || rest.starts_with("${file:") ? rest.find('}') : 0;
    if (rest.starts_with("$${")) {
      result += "${";
      rest.remove_prefix(3);
    } else if (end == 0) {
      result += rest.front();
      rest.remove_prefix(1);
    } else {
      try {
        if (end == std::string_view::npos) throw Refusal("a ${ has no closing }");
        result += node.substituted_values.emplace_back(referenced_value(rest.substr(2, end - 2), folder));
      } catch (const Refusal& refusal) {
        problems.add(node.at, refusal.what());
        node.unresolved = true;
      }
      rest.remove_prefix(std::min(end, rest.size() - 1) + 1);
    }
  }
  node.text = std::move(result);
}

Node read_extended(const fs::path& file, const std::string& text, std::set<fs::path> visited,
                   Problems& problems) {
  Node top = parse_file(file, text, problems);
  auto extends = top.extract("extends");
  if (!extends) return top;
  visited.insert(fs::weakly_canonical(file));
  substitute_references(*extends, file.parent_path(), problems);
  const fs::path base_file = file.parent_path() / extends->text;
  if (!fs::is_regular_file(base_file)) {
    problems.add(extends->at, "extends: there is no file " + shown(base_file.string()));
  } else if (visited.contains(fs::weakly_canonical(base_file))) {
    problems.add(extends->at, "extends: " + shown(extends->text) + " leads back to this file");
  }
  problems.throw_if_any();
  Node base = read_extended(base_file, read_file(base_file), visited, problems);
  overlay(base, std::move(top));
  return base;
}

}  // namespace

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found != children.end() ? &*found : nullptr;
}

std::optional<Node> Node::extract(std::string_view name) {
  const auto found = std::ranges::find(children, name, &Node::key);
  if (found == children.end()) return std::nullopt;
  Node member = std::move(*found);
  children.erase(found);
  return member;
}

std::string read_file(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in) throw Refusal("cannot read " + file.string() + ": " + std::generic_category().message(errno));
  if (fs::is_directory(file)) throw Refusal("cannot read " + file.string() + ": it is a folder");
  std::string text;
  for (std::istreambuf_iterator<char> at(in), end; at != end; ++at) {
    if (text.size() == max_file_bytes) throw Refusal(file.string() + " is larger than the limit of 8 MB");
    text += *at;
  }
  return text;
}

Node read_manifest_tree(const fs::path& file, Problems& problems, const std::optional<std::string>& text) {
  Node root = read_extended(file, text ? *text : read_file(file), {}, problems);
  substitute_references(root, file.parent_path(), problems);
  return root;
}

}  // namespace weir::core
