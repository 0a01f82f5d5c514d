/* Lists the paths that a worker may open: the system's, its own, and those of its device's
 * tools. */
#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "eval/protocol/programs.h"
#include "eval/worker/sandbox/mechanisms.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NOTHING ((const char *const[]){NULL})

typedef struct {
    const char *backend;
    const char *const *programs; /* Each brings the installation that it is a part of. */
    const char *const *toolkits; /* Variables that name an installation. */
    const char *const *settings; /* Patterns of variables whose words may name tools or folders. */
    const char *const *devices;  /* Patterns; a runner may write to these. */
    const char *const *servers;  /* Folders with the sockets of the driver's own servers. */
} needs;

static const needs needs_of_kinds[] = {
    {"cpu", LIST("g++", "clang++", "as", "ld"), NOTHING, NOTHING, NOTHING, NOTHING},
    {"sim", LIST("g++", "clang++", "as", "ld", "nvcc"), LIST("CUDA_HOME", "CUDA_PATH"), NOTHING,
     NOTHING, NOTHING},
    {
        "cuda",
        LIST("nvcc", "gcc", "g++", "as", "ld", "cuobjdump", "nvdisasm", "ncu", "compute-sanitizer"),
        LIST("CUDA_HOME", "CUDA_PATH"),
        LIST("NVCC_*", "TRITON_*_PATH", "CUDA_MPS_PIPE_DIRECTORY"),
        /* The driver names its threads through /proc, and does not start if it cannot. */
        LIST("/dev/nvidia*", "/dev/dxg", "/proc/self/task"),
        LIST("/tmp/nvidia-mps", "/var/run/nvidia-persistenced"),
    },
    {
        "hip",
        LIST("hipcc", "clang++", "g++", "ld"),
        LIST("ROCM_PATH", "ROCM_HOME", "HIP_PATH", "LLVM_PATH"),
        LIST("HIPCC_*", "TRITON_*_PATH", "HIP_CLANG_PATH", "*DEVICE_LIB_PATH"),
        LIST("/dev/kfd", "/dev/dri", "/dev/dxg", "/proc/self/task"),
        NOTHING,
    },
};

static const char *const *const system_paths =
    LIST("/usr", "/bin", "/sbin", "/lib*", "/opt", "/nix/store", "/gnu/store", "/proc", "/sys",
         "/etc/ld.so.*", "/etc/*-release", "/etc/localtime", "/etc/alternatives", "/dev/random",
         "/dev/urandom", "/usr/local/cuda*", "/run/opengl-driver");

static const char *const *const lists_of_folders =
    LIST("LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "COMPILER_PATH",
         "GCC_EXEC_PREFIX", "KBENCH_SANDBOX_READ");

/* The libraries of a toolkit that a worker opens itself. */
static const char *const *const vendor_libraries = LIST(
    "lib*/libnvrtc.so*", "lib*/libhiprtc.so*", "lib*/libamdhip64.so*", "lib*/libamd_comgr.so*");

/* Only these parts of an installation are granted, since the prefix of ~/bin/g++ is the user's
 * home. */
static const char *const *const parts_of_installation =
    LIST("bin", "include", "lib", "lib64", "libexec", "*-linux-*", "nvvm", "targets", "llvm",
         "amdgcn", "share/hip", ".info", "compute-sanitizer", "nsight-compute*");

/* Python's packages spread one toolkit over sibling folders. */
static const char *const *const beside_libraries = LIST(".", "../include", "../../cuda_*/include");

typedef struct {
    kb_grants grants;
    const char *home;
} grant_builder;

bool kb_path_is_within(const char *path, const char *folder)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

static bool is_granted(const grant_builder *self, const char *spelling, kb_grant_kind kind)
{
    KB_EACH (known, self->grants) {
        if (known->kind == kind && strcmp(known->spelling, spelling) == 0)
            return true;
    }
    return false;
}

static void grant(grant_builder *self, const char *path, kb_grant_kind kind)
{
    if (!path || is_granted(self, path, kind))
        return;
    char *real = realpath(path, NULL);
    bool holds_home = real && (strcmp(real, "/") == 0 || kb_path_is_within(self->home, real));
    if (real && !holds_home)
        KB_PUSH(self->grants, (kb_grant){real, kb_strdup(path[0] == '/' ? path : real), kind});
    else
        free(real);
}

static kb_words find_matches(const char *folder, const char *const *patterns)
{
    kb_words paths = {0};
    for (; *patterns; patterns++) {
        char *pattern = kb_path_join(folder, *patterns);
        glob_t found = {0};
        glob(pattern, GLOB_NOCHECK | GLOB_NOESCAPE, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            KB_PUSH(paths, kb_strdup(found.gl_pathv[i]));
        globfree(&found);
        free(pattern);
    }
    return paths;
}

static void grant_matches(grant_builder *self, const char *folder, const char *const *patterns,
                          kb_grant_kind kind)
{
    kb_words paths = find_matches(folder, patterns);
    KB_EACH (path, paths)
        grant(self, *path, kind);
    kb_words_free(&paths);
}

/* Package managers such as Spack keep each package in a prefix of its own, which only an RPATH
 * names. */
static void grant_rpath_of(grant_builder *self, const char *file)
{
    kb_words folders = kb_rpath_of(file, KB_RPATH_OWN);
    KB_EACH (folder, folders)
        grant_matches(self, *folder, beside_libraries, KB_GRANT_READ);
    kb_words_free(&folders);
}

static void grant_installation_of(grant_builder *self, const char *program)
{
    char *folder = kb_path_folder(program);
    char *prefix = kb_path_join(folder, "..");
    grant(self, program, KB_GRANT_READ);
    grant_rpath_of(self, program);
    if (strcmp(kb_path_name(folder), "bin") == 0)
        grant_matches(self, prefix, parts_of_installation, KB_GRANT_READ);
    free(prefix);
    free(folder);
}

/* Grants every program of that name, since the first may be a wrapper that runs the next. */
static void grant_program(grant_builder *self, const char *name)
{
    kb_words found = kb_programs_named(name);
    KB_EACH (path, found) {
        char *real = realpath(*path, NULL);
        grant_installation_of(self, *path);
        if (real)
            grant_installation_of(self, real);
        free(real);
    }
    kb_words_free(&found);
}

static void grant_command(grant_builder *self, const char *variable)
{
    kb_words words = kb_paths_of_variable(variable, ' ');
    KB_EACH (word, words)
        grant_program(self, *word);
    kb_words_free(&words);
}

/* Relative entries are skipped, since they would open whatever folder the user happens to be in. */
static void grant_listed(grant_builder *self, const char *variable, const char *const *patterns)
{
    kb_words folders = kb_paths_of_variable(variable, ':');
    KB_EACH (folder, folders) {
        if (**folder == '/')
            grant_matches(self, *folder, patterns, KB_GRANT_READ);
    }
    kb_words_free(&folders);
}

/* Takes a word such as /x/bin/ptxas, -I/x/include or -ccbin=/x/bin/g++. */
static void grant_path_in(grant_builder *self, const char *word)
{
    const char *path = strchr(word, '/');
    bool follows_option = path && word[0] == '-' && (path == word + 2 || path[-1] == '=');
    if (path != word && !follows_option)
        return;
    if (!kb_path_is_folder(path))
        grant_program(self, path);
    grant(self, path, KB_GRANT_READ);
    if (strcmp(kb_path_name(path), "bin") == 0) {
        char *prefix = kb_path_folder(path);
        grant_matches(self, prefix, parts_of_installation, KB_GRANT_READ);
        free(prefix);
    }
}

static void grant_settings(grant_builder *self, const char *pattern)
{
    for (char **variable = environ; *variable; variable++) {
        char *name = kb_memdup(*variable, strcspn(*variable, "="));
        kb_words words = {0};
        if (fnmatch(pattern, name, 0) == 0)
            words = kb_paths_of_variable(name, ' ');
        KB_EACH (word, words)
            grant_path_in(self, *word);
        kb_words_free(&words);
        free(name);
    }
}

static void grant_toolkit(grant_builder *self, const char *variable)
{
    const char *folder = getenv(variable);
    if (!folder || folder[0] != '/')
        return;
    grant_matches(self, folder, parts_of_installation, KB_GRANT_READ);
    kb_words libraries = find_matches(folder, vendor_libraries);
    KB_EACH (library, libraries)
        grant_rpath_of(self, *library);
    kb_words_free(&libraries);
}

static void grant_kind(grant_builder *self, const needs *kind, bool runs)
{
    for (const char *const *name = kind->programs; *name; name++)
        grant_program(self, *name);
    for (const char *const *variable = kind->toolkits; *variable; variable++)
        grant_toolkit(self, *variable);
    for (const char *const *pattern = kind->settings; *pattern; pattern++)
        grant_settings(self, *pattern);
    if (runs) {
        grant_matches(self, "/", kind->devices, KB_GRANT_WRITE);
        grant_matches(self, "/", kind->servers, KB_GRANT_READ);
    }
}

/* In a view, as Spack makes them, VIEW/lib/NAME is a link to PREFIX/lib/NAME. */
static void follow_link(grant_builder *self, const char *folder, const char *name)
{
    char *link = kb_path_join(folder, name);
    char target[PATH_MAX] = "";
    bool leaves_folder = readlink(link, target, sizeof target - 1) > 0 && strchr(target, '/');
    char *path = kb_path_join(folder, target);
    char *holder = kb_path_folder(path);
    char *prefix = kb_path_folder(holder);
    if (leaves_folder && strcmp(kb_path_name(holder), kb_path_name(folder)) != 0)
        grant(self, link, KB_GRANT_READ);
    else if (leaves_folder && !is_granted(self, holder, KB_GRANT_READ))
        grant_matches(self, prefix, parts_of_installation, KB_GRANT_READ);
    free(prefix);
    free(holder);
    free(path);
    free(link);
}

/* The links in a `bin` are left alone, since the user's own lead to all kinds of projects. */
static bool may_be_symlink_tree(const char *folder)
{
    const char *name = kb_path_name(folder);
    bool holds_libraries = strcmp(name, "lib") == 0 || strcmp(name, "lib64") == 0;
    return (holds_libraries || strcmp(name, "include") == 0) && !kb_path_is_within(folder, "/usr");
}

static void follow_links_in(grant_builder *self, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN)
            follow_link(self, folder, entry->d_name);
    }
    closedir(listing);
}

/* The list grows during this loop, since a link may lead to another view. */
static void follow_links(grant_builder *self)
{
    for (size_t i = 0; i < self->grants.count; i++) {
        const char *folder = self->grants.items[i].path;
        bool is_first = true;
        for (size_t earlier = 0; earlier < i; earlier++)
            is_first &= strcmp(self->grants.items[earlier].path, folder) != 0;
        if (is_first && may_be_symlink_tree(folder))
            follow_links_in(self, folder);
    }
}

/* A build of ours with sanitizers has to be able to write its reports. */
static void grant_sanitizer_logs(grant_builder *self)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    kb_words options = kb_paths_of_variable("ASAN_OPTIONS", ':');
    KB_EACH (option, options) {
        kb_span rest = kb_span_of(*option);
        char *folder = kb_span_take(&rest, "log_path=") ? kb_path_folder(rest.data) : NULL;
        grant(self, folder, KB_GRANT_ALL);
        free(folder);
    }
    kb_words_free(&options);
#else
    (void)self;
#endif
}

static void grant_common(grant_builder *self)
{
    char *programs = kb_program_folder();
    grant_matches(self, programs, LIST("kbench-worker", "../lib"), KB_GRANT_READ);
    free(programs);
    grant_matches(self, "/", system_paths, KB_GRANT_READ);
    grant_matches(self, "/dev", LIST("null", "zero"), KB_GRANT_WRITE);
    grant_command(self, "CC");
    grant_command(self, "CXX");
    grant_listed(self, "LD_LIBRARY_PATH", beside_libraries);
    for (const char *const *variable = lists_of_folders; *variable; variable++)
        grant_listed(self, *variable, LIST("."));
    grant_sanitizer_logs(self);
}

kb_grants kb_grants_for(const kb_sandbox *sandbox)
{
    char *home = realpath(sandbox->home, NULL);
    grant_builder self = {.home = home ? home : ""};
    grant_common(&self);
    grant(&self, sandbox->work_folder, KB_GRANT_ALL);
    const cJSON *path;
    cJSON_ArrayForEach (path, sandbox->readable)
        grant(&self, cJSON_GetStringValue(path), KB_GRANT_READ);
    cJSON_ArrayForEach (path, sandbox->data)
        grant(&self, cJSON_GetStringValue(path), KB_GRANT_READ);
    /* A profiler or a sanitizer shares memory with its part inside the worker. */
    if (sandbox->watched)
        grant(&self, "/dev/shm", KB_GRANT_ALL);
    for (size_t i = 0; i < KB_COUNT(needs_of_kinds); i++) {
        if (strcmp(needs_of_kinds[i].backend, sandbox->backend) == 0)
            grant_kind(&self, &needs_of_kinds[i], sandbox->runs);
    }
    follow_links(&self);
    free(home);
    return self.grants;
}

void kb_grants_free(kb_grants *grants)
{
    KB_EACH (granted, *grants) {
        free(granted->path);
        free(granted->spelling);
    }
    free(grants->items);
}
