#pragma once

#include <memory>
#include <string>

#include "fabric/address_table.h"

namespace rdl {

// Owns the memory of an address table. To use the table, hold a std::lock_guard on the store.
class AddressStore {
 public:
  struct Sharing {
    std::string name;
    bool must_exist = false;
  };

  // Grows as needed.
  AddressStore(AddressFormat format, std::size_t expected);
  // Shared with this user's other processes on the host, and gone with the last of them. Its creator
  // fixes its capacity. Throws Failure.
  AddressStore(AddressFormat format, std::size_t expected, const Sharing& sharing);
  ~AddressStore();

  // These exclude other processes, not other threads.
  void lock() noexcept {
    if (shared_) lock_shared();
  }
  void unlock() noexcept {
    if (shared_) unlock_shared();
  }

  AddressTable& table() { return table_; }

  // Throws Failure when there is no room.
  AddressTable::Insertion insert(Bytes name);

  // Of a shared store: an array whose element i is the fi_addr_t of entry i.
  fi_addr_t* handles() const;

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* memory) const;
  };
  using Mapping = std::unique_ptr<std::byte, Unmap>;
  class Shared;

  static Mapping map(std::size_t size, int descriptor = -1);
  void lock_shared() noexcept;
  void unlock_shared() noexcept;

  AddressFormat format_;
  std::unique_ptr<Shared> shared_;
  Mapping private_;
  AddressTable table_;
};

}  // namespace rdl
