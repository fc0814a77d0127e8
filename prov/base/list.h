#pragma once

#include <cassert>
#include <cstddef>

namespace rdl {

// Membership of one List. A type that is in several lists inherits one hook per tag.
// Destroying a member removes it from its list.
template <typename Tag = void>
class ListHook {
 public:
  ListHook() = default;
  ListHook(const ListHook&) = delete;
  ListHook& operator=(const ListHook&) = delete;
  ~ListHook() { unlink(); }

  bool linked() const { return next_ != this; }

  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    previous_ = next_ = this;
  }

 private:
  template <typename, typename>
  friend class List;

  void link_before(ListHook& position) {
    assert(!linked());
    previous_ = position.previous_;
    next_ = &position;
    previous_->next_ = position.previous_ = this;
  }

  ListHook* previous_ = this;
  ListHook* next_ = this;
};

// A doubly linked list that neither owns nor allocates.
template <typename T, typename Tag = void>
class List {
  using Hook = ListHook<Tag>;

 public:
  // Looks one member ahead, so a loop may unlink or destroy the member that it is visiting.
  class Iterator {
   public:
    explicit Iterator(Hook* at) : at_(at), next_(at->next_) {}
    T& operator*() const { return static_cast<T&>(*at_); }
    Iterator& operator++() {
      at_ = next_;
      next_ = at_->next_;
      return *this;
    }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    Hook* at_;
    Hook* next_;
  };

  Iterator begin() const { return Iterator(head_.next_); }
  Iterator end() const { return Iterator(&head_); }

  bool empty() const { return !head_.linked(); }
  T* front() const { return member(head_.next_); }
  T* back() const { return member(head_.previous_); }
  T* after(const T& item) const { return member(static_cast<const Hook&>(item).next_); }

  void push_back(T& item) { static_cast<Hook&>(item).link_before(head_); }
  void push_front(T& item) { static_cast<Hook&>(item).link_before(*head_.next_); }

  T* pop_front() {
    T* item = front();
    if (item) remove(*item);
    return item;
  }

  // Appends the item unless it is in a list with this tag already.
  void include(T& item) {
    if (!holds(item)) push_back(item);
  }

  // Moves all of `other` to the end of this list.
  void splice(List& other) {
    while (T* item = other.pop_front()) push_back(*item);
  }

  static void remove(T& item) { static_cast<Hook&>(item).unlink(); }
  static bool holds(const T& item) { return static_cast<const Hook&>(item).linked(); }

 private:
  T* member(Hook* hook) const { return hook == &head_ ? nullptr : static_cast<T*>(hook); }

  mutable Hook head_;
};

}  // namespace rdl
