#define _GNU_SOURCE /* for sets of processors */
#include "cli/train/mpi/world.h"

#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

static MPI_Comm leavers; /* apart from the sums, where other ranks may still be */

/* MPI's own waits spin, and would hold a core that a step or a compiler could use. */
static bool await(MPI_Request *request, double seconds) {
    const double eager = 2e-3, start = MPI_Wtime();
    for (int is_done = 0;;) {
        if (MPI_Test(request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS) return false;
        if (is_done) return true;
        double waited = MPI_Wtime() - start;
        if (seconds > 0 && waited > seconds) return false;
        if (waited < eager)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = waited < 1 ? 20000 : 2000000}, NULL);
    }
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no wait but MPI_Wait. */
static bool sum(void *data, firth_dtype dtype, void *numbers, int64_t count) {
    enum { MANY = 16384 };
    (void)data;
    MPI_Datatype type = dtype == FIRTH_FLOAT64 ? MPI_DOUBLE : MPI_FLOAT;
    MPI_Comm all = MPI_COMM_WORLD;
    MPI_Request request;
    if (count < MANY)
        return MPI_Iallreduce(MPI_IN_PLACE, numbers, (int)count, type, MPI_SUM, all, &request) ==
                   MPI_SUCCESS &&
               await(&request, 0);
    /* The blocking call has the algorithms for long arrays, so it is made once all are ready. */
    return count <= INT_MAX && MPI_Ibarrier(all, &request) == MPI_SUCCESS && await(&request, 0) &&
           MPI_Allreduce(MPI_IN_PLACE, numbers, (int)count, type, MPI_SUM, all) == MPI_SUCCESS;
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static bool leave(double seconds) {
    MPI_Request request;
    MPI_Ibarrier(leavers, &request);
    return await(&request, seconds) && MPI_Finalize() == MPI_SUCCESS;
}

static void abort_all(int status) {
    MPI_Abort(MPI_COMM_WORLD, status);
}

/* Ranks may be bound to cores of their own, to a socket, or to nothing. */
static int share_cores(void) {
    MPI_Comm host;
    int neighbours;
    cpu_set_t own = {0}, all;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    sched_getaffinity(0, sizeof own, &own);
    MPI_Allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, host);
    MPI_Comm_free(&host);
    int share = CPU_COUNT(&all) / neighbours;
    if (share > CPU_COUNT(&own)) share = CPU_COUNT(&own);
    return share ? share : 1;
}

void firth_join_world(firth_world *world) {
    int support;
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", false);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &support);
    MPI_Comm_dup(MPI_COMM_WORLD, &leavers);
    *world = (firth_world){{.sum = sum, .overlaps = support >= MPI_THREAD_SERIALIZED},
                           share_cores(),
                           leave,
                           abort_all};
    MPI_Comm_rank(MPI_COMM_WORLD, &world->ranks.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world->ranks.count);
}
