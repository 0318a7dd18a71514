#include "cli/train/ranks.h"

#include "cli/parts.h"
#include "cli/report/report.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Open MPI's launcher and MPICH's give the size. Slurm's, through PMIx, gives only a rank. */
static bool is_one_of_several(void) {
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    if (!size) size = getenv("PMI_SIZE");
    return size ? strcmp(size, "1") != 0 : getenv("PMIX_RANK") != NULL;
}

firth_status firth_join_ranks(firth_arena *arena, firth_world *world, firth_error *error) {
    *world = (firth_world){0};
    if (!is_one_of_several()) return FIRTH_OK;
    const char *path;
    FIRTH_TRY(firth_find_mpi_plugin(arena, &path, error));
    /* MPI's own plugins look for its symbols. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL), *symbol = NULL;
    if (library) symbol = dlsym(library, "firth_join_world");
    if (!symbol)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "cannot load MPI: %s",
                          dlerror());
    /* Idle threads would spin on cores that the sums need. OpenMP is not loaded yet. */
    setenv("OMP_WAIT_POLICY", "passive", false);
    firth_world_joiner *join;
    memcpy((void *)&join, (const void *)&symbol, sizeof symbol);
    join(world);
    return FIRTH_OK;
}

void firth_leave_ranks(const firth_world *world, bool has_failed, const firth_error *error) {
    enum { PATIENCE = 2 }; /* seconds in which the others may meet the same failure */
    if (!world->leave) return;
    if (has_failed && !world->ranks.rank) firth_print_error(error);
    fflush(stdout);
    bool is_together = world->leave(has_failed ? PATIENCE : 0);
    if (!has_failed) return;
    if (!is_together && world->ranks.rank) firth_print_error(error);
    if (!is_together) world->abort(EXIT_FAILURE);
    exit(EXIT_FAILURE);
}
