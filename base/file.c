#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

static int fail_on(const char *verb, const char *path, kb_error *err)
{
    int code = errno == ENOENT ? KB_ENOTFOUND : KB_EIO;
    return kb_fail(err, code, "cannot %s %s: %s", verb, path, strerror(errno));
}

int kb_file_read(kb_buffer *out, const char *path, size_t limit, kb_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail_on("read", path, err);

    int status = KB_OK;
    char chunk[16384];
    size_t total = 0;
    for (size_t got; status == KB_OK && (got = fread(chunk, 1, sizeof chunk, file)) > 0;) {
        total += got;
        kb_buffer_add(out, chunk, got);
        if (total > limit)
            status = kb_fail(err, KB_EINPUT, "%s is larger than the limit of %s", path,
                             kb_label_bytes((double)limit).text);
    }
    if (status == KB_OK && ferror(file))
        status = fail_on("read", path, err);
    fclose(file);
    return status;
}

int kb_file_map(kb_span *out, const char *path, kb_error *err)
{
    *out = (kb_span){"", 0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return fail_on("read", path, err);
    struct stat info;
    int status = fstat(file, &info) == 0 ? KB_OK : fail_on("read", path, err);
    if (status == KB_OK && info.st_size > 0) {
        void *content = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_SHARED, file, 0);
        if (content == MAP_FAILED)
            status = fail_on("read", path, err);
        else
            *out = (kb_span){content, (size_t)info.st_size};
    }
    close(file);
    return status;
}

void kb_file_unmap(kb_span content)
{
    if (content.size > 0)
        munmap((void *)content.data, content.size);
}

int kb_file_read_text(char **out, const char *path, kb_error *err)
{
    *out = NULL;
    kb_buffer bytes = {0};
    int status = kb_file_read(&bytes, path, KB_MAX_TEXT_BYTES, err);
    if (status == KB_OK && kb_text_decode(out, (kb_span){bytes.data, bytes.size}, err) != KB_OK)
        status = kb_fail_at(err, KB_EINPUT, path, 0);
    kb_buffer_free(&bytes);
    return status;
}

char *kb_file_read_or_empty(const char *path)
{
    kb_buffer text = {0};
    kb_error ignored;
    kb_file_read(&text, path, KB_MAX_TEXT_BYTES, &ignored);
    return kb_buffer_take(&text);
}

static char *draft_beside(const char *path)
{
    char *folder = kb_path_folder(path);
    char *draft = kb_format("%s/.kb-%016" PRIx64, folder, kb_random_secret());
    free(folder);
    return draft;
}

static int open_named(kb_replacement *out, const char *path, kb_error *err)
{
    *out = (kb_replacement){.path = kb_strdup(path), .name = draft_beside(path)};
    out->stream = fopen(out->name, "wbxe");
    return out->stream ? KB_OK : fail_on("write", path, err);
}

static int put_in_place(kb_replacement *draft, int status, kb_error *err)
{
    if (draft->stream && fclose(draft->stream) != 0 && status == KB_OK)
        status = fail_on("write", draft->path, err);
    if (status == KB_OK && rename(draft->name, draft->path) != 0)
        status = fail_on("write", draft->path, err);
    if (status != KB_OK && draft->name)
        unlink(draft->name);
    free(draft->name);
    free(draft->path);
    *draft = (kb_replacement){0};
    return status;
}

int kb_file_write(const char *path, kb_span content, kb_error *err)
{
    kb_replacement draft;
    int status = open_named(&draft, path, err);
    if (status == KB_OK && content.size > 0 &&
        fwrite(content.data, content.size, 1, draft.stream) != 1)
        status = fail_on("write", path, err);
    return put_in_place(&draft, status, err);
}

/* Opens a file without a name, which leaves nothing behind if the process is killed. Gives NULL
 * where the file system cannot do that. */
static FILE *open_nameless(const char *path)
{
    char *folder = kb_path_folder(path);
    int flags = O_TMPFILE | O_WRONLY | O_CLOEXEC;
    int descriptor = kb_path_exists(OWN_DESCRIPTORS) ? open(folder, flags, 0666) : -1;
    free(folder);
    return descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
}

static bool give_name(kb_replacement *draft)
{
    kb_label link = kb_label_format(OWN_DESCRIPTORS "/%d", fileno(draft->stream));
    draft->name = draft_beside(draft->path);
    return linkat(AT_FDCWD, link.text, AT_FDCWD, draft->name, AT_SYMLINK_FOLLOW) == 0;
}

int kb_replacement_open(kb_replacement *out, const char *path, kb_error *err)
{
    *out = (kb_replacement){.stream = open_nameless(path)};
    if (out->stream)
        out->path = kb_strdup(path);
    else if (open_named(out, path, err) != KB_OK)
        return put_in_place(out, KB_EIO, err);
    struct stat earlier;
    if (stat(path, &earlier) == 0)
        fchmod(fileno(out->stream), earlier.st_mode & ACCESSPERMS);
    return KB_OK;
}

int kb_replacement_close(kb_replacement *draft, int status, kb_error *err)
{
    FILE *stream = draft->stream;
    if (status == KB_OK && (fflush(stream) != 0 || ferror(stream) || fsync(fileno(stream)) != 0))
        status = fail_on("write", draft->path, err);
    if (status == KB_OK && !draft->name && !give_name(draft))
        status = fail_on("write", draft->path, err);
    return put_in_place(draft, status, err);
}

bool kb_path_exists(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0;
}

bool kb_folder_holds(const char *folder, const char *name)
{
    char *path = kb_path_join(folder, name);
    bool exists = kb_path_exists(path);
    free(path);
    return exists;
}

bool kb_path_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

char *kb_path_join(const char *folder, const char *name)
{
    if (name[0] == '/' || folder[0] == '\0' || strcmp(folder, ".") == 0)
        return kb_strdup(name);
    bool has_slash = folder[strlen(folder) - 1] == '/';
    return kb_format("%s%s%s", folder, has_slash ? "" : "/", name);
}

char *kb_path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return kb_strdup(".");
    return kb_memdup(path, slash == path ? 1 : (size_t)(slash - path));
}

char *kb_path_absolute(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved)
        return resolved;
    char *here = getcwd(NULL, 0);
    char *joined = kb_path_join(here ? here : ".", path);
    free(here);
    return joined;
}

const char *kb_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int kb_folder_make(const char *path, kb_error *err)
{
    char *prefix = kb_strdup(path);
    for (char *slash = prefix; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(prefix, 0777);
        *slash = '/';
    }
    free(prefix);
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && kb_path_is_folder(path)))
        return KB_OK;
    return fail_on("create the folder", path, err);
}

#define RANDOM_PART "-XXXXXX"

/* A temporary folder's name says which host and container made it. Others may share $TMPDIR, and we
 * cannot tell whether their processes are still alive. */
static kb_label name_prefix(void)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    struct stat pid_space = {0};
    stat("/proc/self/ns/pid", &pid_space);
    return kb_label_format("kbench-%08" PRIx32 "-", (uint32_t)kb_hash_text(host, pid_space.st_ino));
}

static bool names_dead_process(const char *name, const char *prefix)
{
    if (!kb_span_starts(kb_span_of(name), prefix))
        return false;
    char *rest;
    long pid = strtol(name + strlen(prefix), &rest, 10);
    return pid > 0 && strlen(rest) == strlen(RANDOM_PART) && kill((pid_t)pid, 0) != 0 &&
           errno == ESRCH;
}

static void remove_if_ours(const char *base, const char *name)
{
    char *path = kb_path_join(base, name);
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid())
        kb_folder_remove(path);
    free(path);
}

static void remove_abandoned(const char *base, const char *prefix)
{
    DIR *listing = opendir(base);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (names_dead_process(entry->d_name, prefix))
            remove_if_ours(base, entry->d_name);
    }
    closedir(listing);
}

/* Gives a path for mkdtemp(), after removing what dead processes of this user have left there. */
static char *temporary_template(void)
{
    const char *chosen = getenv("TMPDIR");
    const char *base = chosen && *chosen ? chosen : "/tmp";
    kb_label prefix = name_prefix();
    remove_abandoned(base, prefix.text);
    return kb_path_join(base, kb_label_format("%s%d" RANDOM_PART, prefix.text, getpid()).text);
}

int kb_folder_make_temporary(char **out, kb_error *err)
{
    *out = temporary_template();
    if (mkdtemp(*out))
        return KB_OK;
    int status = fail_on("create the folder", *out, err);
    free(*out);
    *out = NULL;
    return status;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

kb_words kb_folder_list(const char *folder, const char *prefix)
{
    kb_words paths = {0};
    DIR *listing = opendir(folder);
    if (!listing)
        return paths;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        kb_span name = kb_span_of(entry->d_name);
        if (kb_span_starts(name, prefix) && !kb_span_is(name, ".") && !kb_span_is(name, ".."))
            KB_PUSH(paths, kb_path_join(folder, entry->d_name));
    }
    closedir(listing);
    if (paths.count > 0)
        qsort(paths.items, paths.count, sizeof *paths.items, compare_paths);
    return paths;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info;
    (void)kind;
    (void)walk;
    remove(path);
    return 0;
}

void kb_folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

char *kb_home_path(kb_home home, const char *name)
{
    static const struct {
        const char *variable;
        const char *fallback;
    } homes[] = {
        [KB_HOME_CONFIG] = {"XDG_CONFIG_HOME", ".config"},
        [KB_HOME_STATE] = {"XDG_STATE_HOME", ".local/state"},
        [KB_HOME_CACHE] = {"XDG_CACHE_HOME", ".cache"},
    };
    const char *base = getenv(homes[home].variable);
    if (base && base[0] == '/')
        return kb_format("%s/kbench-tui/%s", base, name);

    const char *user_home = getenv("HOME");
    struct passwd entry;
    char strings[4096];
    if (!user_home || !*user_home) {
        struct passwd *user = NULL;
        getpwuid_r(getuid(), &entry, strings, sizeof strings, &user);
        user_home = user ? user->pw_dir : ".";
    }
    return kb_format("%s/%s/kbench-tui/%s", user_home, homes[home].fallback, name);
}

void kb_home_remember(const char *name, const char *text)
{
    char *path = kb_home_path(KB_HOME_STATE, name);
    char *folder = kb_path_folder(path);
    kb_error ignored;
    if (kb_folder_make(folder, &ignored) == KB_OK)
        kb_file_write(path, kb_span_of(text), &ignored);
    free(folder);
    free(path);
}

bool kb_home_remembers(const char *name, const char *text)
{
    char *path = kb_home_path(KB_HOME_STATE, name);
    kb_buffer kept = {0};
    kb_error ignored;
    bool is_same = kb_file_read(&kept, path, KB_MAX_TEXT_BYTES, &ignored) == KB_OK &&
                   strcmp(kb_buffer_text(&kept), text) == 0;
    kb_buffer_free(&kept);
    free(path);
    return is_same;
}

char *kb_program_folder(void)
{
    char *program = kb_path_absolute("/proc/self/exe");
    char *folder = kb_path_folder(program);
    free(program);
    return folder;
}
