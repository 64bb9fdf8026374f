#pragma once

#include <pcn/data/role.h>
#include <pcn/kernels/array.h>

#include <filesystem>
#include <string>
#include <vector>

namespace pcn {

// What numpy.savez or numpy.savez_compressed writes. An array is decoded only when it is asked for, so the
// others may be of any type and size. Throws InputError, naming the file, the array and the fault.
class NpzFile {
 public:
  explicit NpzFile(std::filesystem::path path);

  // In the order of the file, without ".npy".
  const std::vector<std::string>& names() const { return names_; }
  bool Contains(const std::string& name) const;

  Array Read(const std::string& name, Role role) const;

 private:
  std::filesystem::path path_;
  std::vector<std::string> names_;
};

}  // namespace pcn
