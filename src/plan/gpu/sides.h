/* Which side runs each step that is not a launch, and so which side holds each variable. */
#ifndef FIRTH_PLAN_GPU_SIDES_H
#define FIRTH_PLAN_GPU_SIDES_H

#include "ir/launch.h"
#include "plan/gpu/gpu.h"

typedef enum firth_side {
    FIRTH_CONTROL =
        1, /* the host takes the step itself, and those inside it have their own sides */
    FIRTH_LAUNCHED,
    FIRTH_HOST_NEST,  /* the host runs it whole, on its own copies of the device's arrays */
    FIRTH_HOST_STEP,  /* the host runs it, and fetches any elements that it reads one by one */
    FIRTH_ONE_THREAD, /* of the device, since its data is there */
} firth_side;

typedef struct firth_sides {
    firth_maps *maps;
    firth_code *code;
    firth_map of_steps;  /* tallies */
    firth_map on_device; /* arrays, and scalars that the host never sees */
    firth_map written;   /* the caller's arrays that change, or may overlap one that does */
    int leading;         /* of a region: its first steps, before anything is shared */
} firth_sides;

firth_sides firth_choose_sides(firth_maps *m);

static inline firth_side firth_side_of(const firth_sides *s, const firth_step *step) {
    return (firth_side)firth_tally(&s->of_steps, step);
}

/* Of a program or of a region. */
static inline bool firth_is_callers(const firth_variable *v) {
    return v->rank && (v->role == FIRTH_ARGUMENT || v->role == FIRTH_OUTPUT);
}

/* Does it swap with arrays of which just some are the caller's? */
bool firth_is_in_mixed_ring(const firth_variable *array);

/* kernels.c: makes each launch a call. Launches that are alike share one kernel. */
firth_block firth_call_launches(firth_code *c, firth_block block, const char *prefix,
                                firth_gpu_layout *layout);

#endif
