#include "cuda/resident.h"

#include <variant>

namespace pcn::cuda {

std::shared_ptr<Mirror> Mirror::Of(const Variable& variable, const std::shared_ptr<const Driver>& driver) {
  auto mirror = std::dynamic_pointer_cast<Mirror>(variable.device_copy());
  if (!mirror || mirror->driver_ != driver) mirror = std::make_shared<Mirror>(driver, variable.size());
  variable.UseOnDevice(mirror, false);
  return mirror;
}

Mirror::Mirror(std::shared_ptr<const Driver> driver, std::int64_t size)
    : driver_(std::move(driver)), memory_(driver_->Allocate(size * sizeof(float))) {}

void Mirror::Upload(std::span<const float> elements) {
  driver_->Upload(address(), elements.data(), std::ssize(std::as_bytes(elements)));
}

void Mirror::Download(std::span<float> elements) {
  driver_->Download(elements.data(), address(), std::ssize(std::as_bytes(elements)));
}

std::span<const std::byte> BytesOf(const Array& table) {
  return std::visit([](auto elements) { return std::as_bytes(elements); }, table.elements());
}

DeviceMemory ResidentTables::Find(const Array& table, const Driver& driver) {
  std::erase_if(tables_, [](const auto& entry) { return entry.second.expired(); });
  const std::span<const std::byte> bytes = BytesOf(table);
  std::weak_ptr<std::byte>& known = tables_[{bytes.data(), bytes.size()}];
  DeviceMemory memory = known.lock();
  if (memory || std::ssize(bytes) > driver.FreeBytes() / 2) return memory;
  known = memory = driver.Allocate(std::ssize(bytes));
  driver.Upload(memory.get(), bytes.data(), std::ssize(bytes));
  return memory;
}

}  // namespace pcn::cuda
