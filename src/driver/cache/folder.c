#define _GNU_SOURCE /* ST_NOEXEC */

#include "driver/cache/folder.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REFUSE(error, path, reason)                                                                \
    firth_fail(error, firth_in_file(path), FIRTH_SYSTEM_ERROR, reason)

bool firth_is_private_folder(const char *path) {
    struct stat about;
    return lstat(path, &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
           !(about.st_mode & (S_IRWXG | S_IRWXO));
}

static bool forbids_code(const char *folder) {
    struct statvfs mount;
    return statvfs(folder, &mount) == 0 && mount.f_flag & ST_NOEXEC;
}

static firth_status make_if_missing(firth_arena *arena, const char *path, firth_error *error) {
    if (firth_is_folder(path)) return FIRTH_OK;
    if (errno == ENOENT && !firth_file_exists(firth_folder_of(arena, path)))
        FIRTH_TRY(make_if_missing(arena, firth_folder_of(arena, path), error));
    if (mkdir(path, S_IRWXU) == 0)
        chmod(path, S_IRWXU); /* whatever the umask */
    else if (errno != EEXIST || !firth_is_folder(path))
        return firth_fail_errno(error, path, "make this folder");
    return FIRTH_OK;
}

firth_status firth_require_private_folder(firth_arena *arena, const char *path,
                                          firth_error *error) {
    FIRTH_TRY(make_if_missing(arena, path, error));
    return firth_is_private_folder(path) ? FIRTH_OK
                                         : REFUSE(error, path, "this folder is not yours alone");
}

/* The administrator is trusted. */
static bool is_a_strangers(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && about.st_uid != geteuid() && about.st_uid != 0;
}

static bool lets_others_rename(const char *folder) {
    struct stat about;
    return stat(folder, &about) == 0 && about.st_mode & (S_IWGRP | S_IWOTH) &&
           !(about.st_mode & S_ISVTX);
}

bool firth_takes_code(const char *folder) {
    return faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0 && !forbids_code(folder) &&
           !is_a_strangers(folder) && !lets_others_rename(folder);
}

static const char *own_folder_in(firth_arena *arena, const char *place) {
    return firth_format(arena, "%s/firth-%u", place, (unsigned)geteuid());
}

static firth_status settle_at(firth_arena *arena, const char *folder, firth_error *error) {
    FIRTH_TRY(firth_require_private_folder(arena, folder, error));
    if (!forbids_code(folder)) return FIRTH_OK;
    return REFUSE(error, folder, "no code can be loaded from here, since it is mounted noexec");
}

/* A place that others can enter is left as it is, and each user gets a folder inside it. */
static firth_status settle_in(firth_arena *arena, const char *place, const char **folder,
                              firth_error *error) {
    FIRTH_TRY(make_if_missing(arena, place, error));
    if (!(*folder = firth_real_path(arena, place))) return firth_fail_errno(error, place, "open");
    if (is_a_strangers(*folder)) return REFUSE(error, place, "this folder is another user's");
    if (!firth_is_private_folder(*folder)) *folder = own_folder_in(arena, *folder);
    return settle_at(arena, *folder, error);
}

static firth_status settle_in_usual_place(firth_arena *arena, const char **folder,
                                          firth_error *error) {
    static const struct {
        const char *variable, *inside;
    } homes[] = {{"XDG_CACHE_HOME", "firth"}, {"HOME", ".cache/firth"}};
    for (int i = 0; i < FIRTH_COUNT(homes); i++) {
        const char *home = getenv(homes[i].variable);
        /* Under sudo it may be that of another user, who would be locked out. */
        if (!home || !*home || is_a_strangers(home)) continue;
        const char *place = firth_path_from(arena, home, homes[i].inside);
        if (settle_in(arena, place, folder, error) == FIRTH_OK && firth_takes_code(*folder))
            return FIRTH_OK;
    }
    *folder = own_folder_in(arena, firth_temporary_folder(arena));
    return settle_at(arena, *folder, error);
}

firth_status firth_find_cache_folder(firth_arena *arena, const char **folder, firth_error *error) {
    const char *named = getenv("FIRTH_CACHE");
    firth_error cause;
    firth_status status = named && *named ? settle_in(arena, named, folder, &cause)
                                          : settle_in_usual_place(arena, folder, &cause);
    if (status == FIRTH_OK) return FIRTH_OK;
    *error = cause;
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used,
             "; set FIRTH_CACHE to another folder for the cache");
    return status;
}
