#include "workers/protocol.hpp"

#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include <bit>
#include <cstring>

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WarpcheckDevice, target, capability, multiprocessors, ordinal)

namespace {

// Both ends are one build, so an object that holds no pointer can go as its bytes.
template <typename Plain>
using BytesOf = std::array<unsigned char, sizeof(Plain)>;

template <typename Plain>
nlohmann::json raw_bytes_of(const Plain& plain) {
  BytesOf<Plain> bytes;
  std::memcpy(bytes.data(), &plain, sizeof plain);
  return bytes;
}

template <typename Plain>
void read_raw_bytes(const nlohmann::json& json, Plain& plain) {
  std::memcpy(static_cast<void*>(&plain), json.get<BytesOf<Plain>>().data(), sizeof plain);
}

}  // namespace

template <>
struct nlohmann::adl_serializer<std::optional<WarpcheckContract>> {
  static void to_json(json& out, const std::optional<WarpcheckContract>& contract) {
    if (contract) out = raw_bytes_of(*contract);
  }
  static void from_json(const json& in, std::optional<WarpcheckContract>& contract) {
    if (!in.is_null()) read_raw_bytes(in, contract.emplace());
  }
};

// As bits, since JSON has no number for NaN or infinity.
template <>
struct nlohmann::adl_serializer<WarpcheckBound> {
  using Words = std::array<std::uint64_t, 2>;

  static void to_json(json& out, const WarpcheckBound& bound) { out = std::bit_cast<Words>(bound); }
  static void from_json(const json& in, WarpcheckBound& bound) {
    bound = std::bit_cast<WarpcheckBound>(in.get<Words>());
  }
};

namespace warpcheck {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StrayWrites, tensor, bytes, side, distance)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Quotation, words)

// The other kinds of evidence are the supervisor's own.
template <typename Kind>
constexpr bool is_sent_by_members =
    std::is_same_v<Kind, StrayWrites> || std::is_same_v<Kind, Quotation>;

// As its position in the variant, and its content.
void to_json(nlohmann::json& json, const Evidence& evidence) {
  json = {evidence.index(), nullptr};
  const auto write = [&]<typename Kind>(const Kind& held) {
    if constexpr (is_sent_by_members<Kind>) {
      json[1] = held;
    } else if constexpr (std::is_trivially_copyable_v<Kind>) {
      json[1] = raw_bytes_of(held);
    } else {
      throw std::logic_error("a worker cannot send this kind of evidence");
    }
  };
  std::visit(write, evidence);
}

template <std::size_t Index = 0>
void read_evidence(const nlohmann::json& json, Evidence& evidence) {
  using Kind = std::variant_alternative_t<Index, Evidence>;
  if constexpr (Index + 1 < std::variant_size_v<Evidence>) {
    if (json[0] != Index) return read_evidence<Index + 1>(json, evidence);
  }
  if constexpr (is_sent_by_members<Kind>) {
    evidence = json[1].get<Kind>();
  } else if constexpr (std::is_trivially_copyable_v<Kind>) {
    read_raw_bytes(json[1], evidence.emplace<Index>());
  }
}

void from_json(const nlohmann::json& json, Evidence& evidence) { read_evidence(json, evidence); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FailureKind, property, tensor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, property, tensor, evidence, situation, passed_over,
                                   recorded)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Margin, error_over_bound, ulps, shares)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Snapshot, inputs, outputs, bounds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, verdict, reason, margin, failure, checksum, is_empty,
                                   ends_worker, ran_out_of_memory, snapshot)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, error, outcome, notes, device, environment)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, target, plugins, with_production, memory, device, turns,
                                   variables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, service, subject, body, may_instrument)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reach, points, modules, unseen)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Expected, property, when, reason, tensor, met, failed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, name, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunOptions, properties, always_stream, details, launch_only,
                                   for_memcheck, covers, guides, waits_for_twins, dump, contract,
                                   known, keeps, attributes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GivenCases, options, cases, repeat, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GeneratedCases, options, settings, without_large, seed, first,
                                   count, seconds, expected)

template <typename Message>
std::string encode(const Message& message) {
  return nlohmann::json(message).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) +
         '\n';
}

template <typename Message>
Message decode(const std::string& line) {
  return nlohmann::json::parse(line).get<Message>();
}

template std::string encode(const Setup&);
template std::string encode(const Request&);
template std::string encode(const GivenCases&);
template std::string encode(const GeneratedCases&);
template std::string encode(const Reply&);
template std::string encode(const Reach&);
template Setup decode(const std::string&);
template Request decode(const std::string&);
template GivenCases decode(const std::string&);
template GeneratedCases decode(const std::string&);
template Reply decode(const std::string&);
template Reach decode(const std::string&);

bool send_line(int socket, const std::string& line) {
  for (std::size_t sent = 0; sent < line.size();) {
    const ssize_t count = send(socket, line.data() + sent, line.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    sent += std::max<ssize_t>(count, 0);
  }
  return true;
}

}  // namespace warpcheck
