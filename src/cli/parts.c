#include "cli/parts.h"

#include "base/file.h"
#include "front/c/unit.h"

#include <limits.h>
#include <stdlib.h>

#ifndef FIRTH_HAS_JPEG
#define FIRTH_HAS_JPEG 0
#endif
#ifndef FIRTH_HAS_PNG
#define FIRTH_HAS_PNG 0
#endif

/* It is beside the command in a build's folder, and among the libraries once that is installed. */
firth_status firth_find_mpi_plugin(firth_arena *arena, const char **path, firth_error *error) {
    static const char *const places[] = {".", FIRTH_PLUGIN_FOLDER};
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command))
        return firth_fail_errno(error, NULL, "find the command's folder");
    for (int i = 0; i < FIRTH_COUNT(places); i++) {
        *path = firth_format(arena, "%s/%s/libfirth_mpi.so", firth_folder_of(arena, command),
                             places[i]);
        if (firth_file_exists(*path)) return FIRTH_OK;
    }
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
                      "this Firth has no MPI: use the Debian package, or install libopenmpi-dev "
                      "and build Firth with CMake");
}

static void print_part(const char *name, bool is_there, const char *detail) {
    printf("%s: %s, %s\n", name, is_there ? "yes" : "no", detail);
}

void firth_print_version(firth_arena *arena) {
    puts("firth " FIRTH_VERSION);
    const char *clang, *plugin;
    firth_error why;
    bool reads_c = firth_c_reader_version(arena, &clang, &why) == FIRTH_OK;
    print_part("libclang", reads_c,
               reads_c ? firth_format(arena, "for C sources (%s)", clang)
                       : why.message + why.reason_offset);
    print_part("libjpeg", FIRTH_HAS_JPEG, "for folders of JPEG images");
    print_part("libpng", FIRTH_HAS_PNG, "for folders of PNG images");
    print_part("MPI", firth_find_mpi_plugin(arena, &plugin, &why) == FIRTH_OK,
               "for training under mpirun");
    print_part("CUDA", true, "given its driver and nvcc");
    print_part("OpenCL", true, "given a driver");
}
