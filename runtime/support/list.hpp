#pragma once

namespace minimpi {

// Links an object into one List. An object that sits in several has one Hook base per Role.
template <class Role>
class Hook {
 public:
  Hook() = default;
  Hook(const Hook&) = delete;
  Hook& operator=(const Hook&) = delete;

  bool linked() const { return next_ != nullptr; }
  void unlink() {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  template <class, class>
  friend class List;
  Hook* next_ = nullptr;
  Hook* previous_ = nullptr;
};

// An intrusive doubly linked queue: it never allocates, and any member leaves in constant time.
template <class T, class Role = T>
class List {
 public:
  List() { ends_.next_ = ends_.previous_ = &ends_; }

  bool empty() const { return ends_.next_ == &ends_; }
  // Null past the last member.
  T* first() const { return member(ends_.next_); }
  T* after(const T& item) const { return member(static_cast<const Hook<Role>&>(item).next_); }

  void push_back(T& item) { insert_after(*ends_.previous_, item); }
  void push_front(T& item) { insert_after(ends_, item); }
  static void remove(T& item) { static_cast<Hook<Role>&>(item).unlink(); }
  T* pop_front() {
    T* item = first();
    if (item != nullptr) remove(*item);
    return item;
  }

 private:
  T* member(Hook<Role>* hook) const { return hook == &ends_ ? nullptr : static_cast<T*>(hook); }
  static void insert_after(Hook<Role>& before, Hook<Role>& hook) {
    hook.previous_ = &before;
    hook.next_ = before.next_;
    before.next_->previous_ = &hook;
    before.next_ = &hook;
  }

  Hook<Role> ends_;
};

// Calls `visit` on each member, which may leave the list meanwhile.
template <class T, class Visit>
void for_each_member(const List<T>& list, Visit visit) {
  for (T *member = list.first(), *next = nullptr; member != nullptr; member = next) {
    next = list.after(*member);
    visit(*member);
  }
}

}  // namespace minimpi
