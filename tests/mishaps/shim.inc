/* Preloaded into Firth, but not into its compilers, to stand for a system that misbehaves.
 *
 *   MISHAP="N ERRNO"   the Nth call that needs room on a disk fails; for 0, it kills the process
 *   FOREIGN=PATH       that file or folder is another user's
 *   NOEXEC=PATH        what is under it is mounted noexec
 *
 * The file `mishap` appears once the first has happened. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int calls_left, cause;

__attribute__((constructor)) static void start(void) {
    if (getenv("MISHAP")) sscanf(getenv("MISHAP"), "%d %d", &calls_left, &cause);
    unsetenv("LD_PRELOAD");
}

static int fails(void) {
    if (--calls_left) return 0;
    close(creat("mishap", 0600));
    if (!cause) raise(SIGKILL);
    return errno = cause;
}

int mkdir(const char *path, mode_t mode) {
    return fails() ? -1 : REAL(mkdir)(path, mode);
}

char *mkdtemp(char *name) {
    return fails() ? NULL : REAL(mkdtemp)(name);
}

FILE *fopen(const char *path, const char *mode) {
    return *mode == 'w' && fails() ? NULL : REAL(fopen)(path, mode);
}

int fflush(FILE *stream) {
    return stream && fileno(stream) > STDERR_FILENO && fails() ? EOF : REAL(fflush)(stream);
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset) {
    return fails() ? -1 : REAL(pwrite)(file, bytes, length, offset);
}

int posix_fallocate(int file, off_t offset, off_t length) {
    return fails() ? cause : REAL(posix_fallocate)(file, offset, length);
}

int fsync(int file) {
    return (void)file, fails() ? -1 : 0;
}

int link(const char *from, const char *to) {
    return fails() ? -1 : REAL(link)(from, to);
}

int rename(const char *from, const char *to) {
    return fails() ? -1 : REAL(rename)(from, to);
}

static int disown(int status, struct stat *about) {
    struct stat foreign;
    if (!status && getenv("FOREIGN") && !fstatat(AT_FDCWD, getenv("FOREIGN"), &foreign, 0))
        about->st_uid += about->st_ino == foreign.st_ino && about->st_dev == foreign.st_dev;
    return status;
}

int stat(const char *path, struct stat *about) {
    return disown(REAL(stat)(path, about), about);
}

int lstat(const char *path, struct stat *about) {
    return disown(REAL(lstat)(path, about), about);
}

int fstat(int file, struct stat *about) {
    return disown(REAL(fstat)(file, about), about);
}

static int is_noexec(const char *path) {
    return path && getenv("NOEXEC") && !strncmp(path, getenv("NOEXEC"), strlen(getenv("NOEXEC")));
}

int statvfs(const char *path, struct statvfs *mount) {
    int status = REAL(statvfs)(path, mount);
    if (is_noexec(path)) mount->f_flag |= ST_NOEXEC;
    return status;
}

void *dlopen(const char *path, int mode) {
    return REAL(dlopen)(is_noexec(path) ? "/noexec" : path, mode);
}
