/* Makes the dynamic linker load minimpi's libraries in place of Open MPI's and MPICH's. LD_AUDIT
 * names this library, and the linker then shows it each search before it starts: see rtld-audit(7).
 * Unlike LD_LIBRARY_PATH, that also overrides a DT_RPATH and a dlopen() of a full path.
 *
 * Every process of a job loads it, whether it uses MPI or not. So it is in C and uses no library,
 * not even libc, of which the linker would load a second copy. */

#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

static char** arguments;
static char** environment;
static bool is_starting = true;
static bool has_redirected;

static long system_call(long number, long a, const void* b, const void* c, long d) {
#if defined(__x86_64__)
  register long fourth __asm__("r10") = d;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(fourth)
                   : "rcx", "r11", "memory");
  return number;
#else
  register long x8 __asm__("x8") = number;
  register long x0 __asm__("x0") = a;
  register const void* x1 __asm__("x1") = b;
  register const void* x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#endif
}

/* What follows `prefix` in `text`, or null if the text does not begin so. */
static const char* after(const char* text, const char* prefix) {
  while (*prefix != '\0') {
    if (*text++ != *prefix++) return NULL;
  }
  return text;
}

static const char* file_name(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) name = *path == '/' ? path + 1 : name;
  return name;
}

/* These two return the new end. */
static char* append(char* end, const char* text) {
  while ((*end = *text++) != '\0') ++end;
  return end;
}

static char* append_number(char* end, unsigned long number) {
  if (number >= 10) end = append_number(end, number / 10);
  return append(end, (char[]){(char)('0' + number % 10), '\0'});
}

static const char* variable(const char* name_and_equals) {
  for (char** each = environment; *each != NULL; ++each) {
    const char* value = after(*each, name_and_equals);
    if (value != NULL) return value;
  }
  return "";
}

static bool read_link(const char* link, char target[PATH_MAX]) {
  const long length = system_call(SYS_readlinkat, AT_FDCWD, link, target, PATH_MAX - 1);
  if (length > 0) target[length] = '\0';
  return length > 0;
}

static bool resolve_links(const char* path, char resolved[PATH_MAX]) {
  const long file = system_call(SYS_openat, AT_FDCWD, path, (void*)(O_PATH | O_CLOEXEC), 0);
  if (file < 0) return false;
  char link[40];
  append_number(append(link, "/proc/self/fd/"), (unsigned long)file);
  const bool found = read_link(link, resolved);
  system_call(SYS_close, file, NULL, NULL, 0);
  return found;
}

/* The path of this library's folder, and room for a file's name after it. */
static char replacement[PATH_MAX + NAME_MAX + 1];
static char* folder_end;

static void find_own_folder(void) {
  char* end = replacement;
  for (const char* next = variable("LD_AUDIT="); *next != '\0'; ++next) {
    if (after(next, MINIMPI_AUDITOR_NAME) != NULL) {
      folder_end = end;
      return;
    }
    if (end < replacement + PATH_MAX) *end++ = *next;
    if (*next == ':') end = replacement;
  }
}

/* The folder holds a file for each library that is replaced. A version's later numbers do not
 * count: libmpi.so.40 replaces libmpi.so.40.30.4. */
static bool find_replacement(const char* name) {
  char* end = folder_end;
  for (int dots = 0; *name != '\0' && end < folder_end + NAME_MAX; ++name) {
    if (*name == '.' && ++dots == 3) break;
    *end++ = *name;
  }
  *end = '\0';
  return system_call(SYS_faccessat, AT_FDCWD, replacement, (void*)R_OK, 0) == 0;
}

/* Valgrind reports false errors in the dynamic linker of an audited program. So in its launcher,
 * the variables that it will pass on are changed to name the folder as a library path instead. */
static void leave_valgrind_unaudited(void) {
  static char assignment[3 * PATH_MAX];
  *folder_end = '\0';
  char* end = append(append(assignment, "LD_LIBRARY_PATH="), replacement);
  const char* old_path = variable("LD_LIBRARY_PATH=");
  if (*old_path != '\0') *end++ = ':';
  while (*old_path != '\0' && end < assignment + sizeof assignment - 1) *end++ = *old_path++;
  if (*old_path != '\0') return;
  for (char** each = environment; *each != NULL; ++each) {
    if (after(*each, "LD_AUDIT=") != NULL || after(*each, "LD_LIBRARY_PATH=") != NULL) {
      *each = assignment;
    }
  }
}

__attribute__((constructor)) static void start(int count, char** argv, char** envp) {
  arguments = argv;
  environment = envp;
  find_own_folder();
  if (folder_end != NULL && count > 0 && after(file_name(argv[0]), "valgrind") != NULL) {
    leave_valgrind_unaudited();
  }
}

/* Every version of the interface has the three functions below. */
unsigned la_version(unsigned version) { return version; }

/* It is called with the name that was asked for, and then with each path that is tried. */
char* la_objsearch(const char* path, uintptr_t* cookie, unsigned flag) {
  (void)cookie, (void)flag;
  const char* name = file_name(path);
  if (folder_end == NULL || after(name, "libmpi") == NULL) return (char*)path;
  /* MPICH has a libmpi_abi too, which ours must not get. */
  if (after(name, "libmpi_abi.") != NULL) {
    if (!has_redirected) return (char*)path;
    append(folder_end, "../libmpi_abi.so.1");
    return replacement;
  }
  /* A plain libmpi.so may be either, and only its target tells. */
  static char target[PATH_MAX];
  if (!find_replacement(name) &&
      !(name != path && resolve_links(path, target) && find_replacement(file_name(target)))) {
    return (char*)path;
  }
  has_redirected = true;
  return replacement;
}

/* With an auditor, glibc sizes the static thread-local storage before it knows the program's
 * libraries. One that needs much of it, such as ThreadSanitizer or jemalloc, would fail to load.
 * The program then starts again, with a tunable that makes room. None of its code has run yet. */
enum { kSpareStorage = 512, kMostVariables = 1 << 14 };

static unsigned long static_storage_of(const struct link_map* library) {
#if defined(__x86_64__) /* elsewhere, linkers do not always set the flag */
  bool is_static = false;
  for (const ElfW(Dyn)* entry = library->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
    is_static |= entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_STATIC_TLS) != 0;
  }
  if (!is_static) return 0;
#endif
  const ElfW(Ehdr)* header = (const void*)library->l_addr;
  const ElfW(Phdr)* segments = (const void*)(library->l_addr + header->e_phoff);
  for (int i = 0; i < header->e_phnum; ++i) {
    if (segments[i].p_type == PT_TLS) return segments[i].p_memsz + segments[i].p_align;
  }
  return 0;
}

static unsigned long storage_asked_for(void) {
  unsigned long bytes = 0;
  for (const char* digit = variable("MINIRUN_STATIC_TLS="); *digit != '\0'; ++digit) {
    bytes = bytes * 10 + (unsigned long)(*digit - '0');
  }
  return bytes;
}

static void start_again(unsigned long storage) {
  static char program[PATH_MAX], tunables[2 * PATH_MAX], asked[48];
  static char* variables[kMostVariables + 3] = {tunables, asked};
  const char* old_tunables = variable("GLIBC_TUNABLES=");
  if (!read_link("/proc/self/exe", program)) return;
  char* end = append(tunables, "GLIBC_TUNABLES=");
  while (*old_tunables != '\0' && end < tunables + PATH_MAX) *end++ = *old_tunables++;
  append_number(append(end, &":glibc.rtld.optional_static_tls="[end[-1] == '=']),
                storage + kSpareStorage);
  append_number(append(asked, "MINIRUN_STATIC_TLS="), storage);
  int count = 2;
  for (char** each = environment; *each != NULL; ++each) {
    if (count == kMostVariables) return;
    if (after(*each, "GLIBC_TUNABLES=") == NULL && after(*each, "MINIRUN_STATIC_TLS=") == NULL) {
      variables[count++] = *each;
    }
  }
  system_call(SYS_execve, (long)program, arguments, variables, 0);
}

/* Whether the command was `ld.so PROGRAM`, whose first words are gone by now. */
static bool was_started_by_hand(void) {
  char** end = environment;
  while (*end != NULL) ++end;
  for (const ElfW(auxv_t)* entry = (const void*)(end + 1); entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == AT_BASE) return entry->a_un.a_val == 0;
  }
  return true;
}

unsigned la_objopen(struct link_map* library, Lmid_t space, uintptr_t* cookie) {
  (void)space, (void)cookie;
  static unsigned long storage;
  /* The program's own storage has its room, and it is the one without a name. */
  if (!is_starting || library->l_name[0] == '\0' || library->l_addr == 0) return 0;
  storage += static_storage_of(library);
  if (storage > storage_asked_for() + kSpareStorage && !was_started_by_hand()) start_again(storage);
  return 0;
}

void la_activity(uintptr_t* cookie, unsigned flag) {
  (void)cookie;
  if (flag == LA_ACT_CONSISTENT) is_starting = false;
}
