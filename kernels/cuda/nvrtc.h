#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace pcn::cuda {

// A file that generated source may include. The build embeds them.
struct EmbeddedHeader {
  const char* name;
  const char* text;
};

std::span<const EmbeddedHeader> GetEmbeddedHeaders();

// Compiles CUDA C++ for one kind of card, through the disk cache. It may be used from several threads.
class Nvrtc {
 public:
  struct Output {
    std::string image;
    std::string log;  // With the registers and spills of each kernel.
  };

  // Throws InputError if the library is missing, or does not support the card. `library_path` replaces the
  // search for it.
  explicit Nvrtc(int compute_capability, const std::string& library_path = "");
  ~Nvrtc();

  // Returns machine code or, for a card of a later major version than NVRTC knows, PTX.
  std::string Compile(const std::string& source) const;
  Output CompileUncached(const std::string& source) const;
  // All that the result depends on besides the source.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  struct Api;

  std::unique_ptr<const Api> api_;
  bool emits_ptx_ = false;
  std::vector<std::string> options_;
  std::string fingerprint_;
};

}  // namespace pcn::cuda
