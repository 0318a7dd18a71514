#define _GNU_SOURCE /* getdents64 */

#include "base/scratch_folder.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum { DAY = 24 * 60 * 60, MOST_PARENTS = 8 };

/* Trees. Nothing here allocates, so it works in a signal's handler, and once memory has run out. */

typedef void visitor(int folder, const char *name, void *data);

static void visit_children(int parent, const char *name, int flags, visitor *visit, void *data) {
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
    if (folder < 0) return;
    alignas(struct dirent64) char items[2048];
    for (ssize_t length; (length = getdents64(folder, items, sizeof items)) > 0;)
        for (const char *at = items; at < items + length;) {
            const struct dirent64 *item = (const struct dirent64 *)at;
            if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
                visit(folder, item->d_name, data);
            at += item->d_reclen;
        }
    close(folder);
}

static void remove_tree(int folder, const char *name, void *unused) {
    if (unlinkat(folder, name, 0) == 0) return;
    visit_children(folder, name, O_NOFOLLOW, remove_tree, unused);
    unlinkat(folder, name, AT_REMOVEDIR);
}

void firth_remove_tree(const char *path) {
    remove_tree(AT_FDCWD, path, NULL);
}

typedef struct usage {
    int64_t bytes;
    time_t last_change;
} usage;

static void measure_tree(int folder, const char *name, void *data) {
    usage *total = data;
    struct stat about;
    if (fstatat(folder, name, &about, AT_SYMLINK_NOFOLLOW) != 0) return;
    total->bytes += about.st_size;
    if (about.st_mtime > total->last_change) total->last_change = about.st_mtime;
    if (S_ISDIR(about.st_mode)) visit_children(folder, name, O_NOFOLLOW, measure_tree, total);
}

/* Makers. A folder is called .firth-REALM-PROCESS-XXXXXX, with eight hex digits for each number. */

typedef struct maker {
    uint32_t realm; /* in which that process's id means something */
    uint32_t process;
} maker;

static uint32_t own_realm(void) {
    struct {
        struct utsname system;
        char boot[40], processes[40];
    } realm = {0};
    uname(&realm.system);
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    /* Without /proc, the machine's name has to do. */
    if (file >= 0 && read(file, realm.boot, sizeof realm.boot) > 0)
        (void)!readlink("/proc/self/ns/pid", realm.processes, sizeof realm.processes);
    if (file >= 0) close(file);
    return XXH32(&realm, sizeof realm, 0);
}

static bool read_number(const char **text, uint32_t *number) {
    static const char digits[] = "0123456789abcdef";
    if (strspn(*text, digits) != 8 || (*text)[8] != '-') return false;
    for (*number = 0; **text != '-'; ++*text)
        *number = *number << 4 | (uint32_t)(strchr(digits, **text) - digits);
    ++*text;
    return true;
}

/* False unless it is a scratch folder of this user's. */
static bool find_maker(int folder, const char *name, maker *found) {
    if (strncmp(name, ".firth-", strlen(".firth-")) != 0) return false;
    const char *rest = name + strlen(".firth-");
    struct stat about;
    return read_number(&rest, &found->realm) && read_number(&rest, &found->process) &&
           fstatat(folder, name, &about, AT_SYMLINK_NOFOLLOW) == 0 && about.st_uid == geteuid();
}

/* Sweeping */

typedef struct sweep {
    uint32_t realm;
    int64_t bytes_left;
} sweep;

static void remove_if_abandoned(int folder, const char *name, void *data) {
    sweep *s = data;
    maker m;
    if (!find_maker(folder, name, &m)) return;
    usage used = {0};
    measure_tree(folder, name, &used);
    bool is_abandoned = m.realm == s->realm ? kill((pid_t)m.process, 0) != 0 && errno == ESRCH
                                            : time(NULL) - used.last_change > DAY;
    if (is_abandoned)
        remove_tree(folder, name, NULL);
    else
        s->bytes_left += used.bytes;
}

/* Where this process has swept, and may have scratch folders. One sweep serves for thousands. */
static struct {
    atomic_bool is_taken, is_filled;
    char path[PATH_MAX];
} parents[MOST_PARENTS];

static bool is_known(const char *parent) {
    for (int i = 0; i < MOST_PARENTS; i++)
        if (parents[i].is_filled && strcmp(parents[i].path, parent) == 0) return true;
    return false;
}

static void remember(const char *parent) {
    for (int i = 0; i < MOST_PARENTS; i++) {
        if (atomic_exchange(&parents[i].is_taken, true)) continue;
        snprintf(parents[i].path, sizeof parents[i].path, "%s", parent);
        parents[i].is_filled = true;
        return;
    }
}

int64_t firth_sweep_scratch(const char *parent) {
    sweep s = {own_realm(), 0};
    visit_children(AT_FDCWD, parent, 0, remove_if_abandoned, &s);
    if (!is_known(parent)) remember(parent);
    return s.bytes_left;
}

static void remove_if_own(int folder, const char *name, void *data) {
    const maker *self = data;
    maker m;
    if (find_maker(folder, name, &m) && m.realm == self->realm && m.process == self->process)
        remove_tree(folder, name, NULL);
}

void firth_drop_scratch(void) {
    maker self = {own_realm(), (uint32_t)getpid()};
    for (int i = 0; i < MOST_PARENTS; i++)
        if (parents[i].is_filled)
            visit_children(AT_FDCWD, parents[i].path, 0, remove_if_own, &self);
}

/* Making */

static void remove_scratch(void *path) {
    firth_remove_tree(path);
}

firth_status firth_scratch_folder(firth_arena *arena, const char *parent, const char **path,
                                  firth_error *error) {
    if (!is_known(parent)) firth_sweep_scratch(parent);
    firth_text name = {.arena = arena};
    firth_print(&name, "%s/.firth-%08x-%08x-XXXXXX", parent, own_realm(), (unsigned)getpid());
    if (!mkdtemp(name.bytes)) return firth_fail_errno(error, parent, "write in this folder");
    firth_defer(arena, remove_scratch, name.bytes);
    /* Its owner may use it whatever the umask, and its files keep a shared folder's group. */
    struct stat about;
    if (stat(name.bytes, &about) == 0 && (about.st_mode & S_IRWXU) != S_IRWXU)
        chmod(name.bytes, S_IRWXU | (about.st_mode & S_ISGID));
    *path = name.bytes;
    return FIRTH_OK;
}
