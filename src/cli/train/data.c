#include "cli/train/data.h"

#include "data/words.h"
#include "run/data.h"
#include "sources/source.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct gatherer {
    firth_arena *arena;
    const firth_request *request;
    const firth_training_options *options;
    firth_training *settings;
    firth_training_extras *extras;
    firth_frame *rows, *validation;
    FIRTH_LIST(firth_constant_input) constants;
    firth_error *error;
} gatherer;

/* Frames */

static void close_frame(void *frame) {
    firth_close_frame(frame);
}

static firth_status open_files(gatherer *g, firth_bindings files, const char *purpose,
                               firth_frame **frame) {
    firth_strings names = {0}, specs = {0};
    FIRTH_EACH (file, files) {
        FIRTH_PUSH(g->arena, names, file->name);
        FIRTH_PUSH(g->arena, specs, file->text);
    }
    FIRTH_TRY(firth_open_frame(FIRTH_UNKNOWN_ROWS, frame, g->error));
    firth_defer(g->arena, close_frame, *frame);
    FIRTH_TRY(firth_add_files(*frame, files.count, names.items, specs.items, g->error));
    if (!g->options->checkpoint) return FIRTH_OK;
    FIRTH_EACH (file, files) {
        firth_circumstance data = {
            .name = firth_format(g->arena, "%s data of '%s'", purpose, file->name)};
        FIRTH_TRY(firth_fingerprint_column(g->arena, *frame, file, &data.value, g->error));
        FIRTH_PUSH(g->arena, g->extras->circumstances, data);
    }
    return FIRTH_OK;
}

/* Leaves the training rows in the frame, the same ones each time. */
static firth_status hold_out(const gatherer *g, firth_frame *frame, firth_frame **held) {
    int64_t all = firth_row_count(frame),
            count = llround(g->options->validation_share * (double)all);
    if (!count) count = 1;
    if (count >= all)
        return FIRTH_REFUSE(g->error, "--validate leaves none of the %lld rows for training",
                            (long long)all);
    bool keeps_order = g->options->keeps_order;
    FIRTH_TRY(keeps_order ? firth_copy_frame(frame, held, g->error)
                          : firth_split_frame(frame, count, g->settings->seed, held, g->error));
    firth_defer(g->arena, close_frame, *held);
    if (!keeps_order) return FIRTH_OK;
    FIRTH_TRY(firth_slice_frame(*held, all - count, count, g->error));
    return firth_slice_frame(frame, 0, all - count, g->error);
}

/* Defaults */

static bool is_regression(const char *loss) {
    return strcmp(loss, "mse") == 0 || strcmp(loss, "mae") == 0 || strcmp(loss, "huber") == 0;
}

static bool is_real(const firth_column_info *column) {
    return firth_is_floating(firth_working_type(column->dtype));
}

/* C code that calls the new model gets the columns as they are. */
static bool feeds_mlp(const gatherer *g) {
    const char *loss = g->settings->loss;
    firth_strings entries = g->request->job.options.entries;
    if (!g->settings->mlp) return false;
    if (entries.count) return strcmp(entries.items[0], "mlp") == 0;
    return !g->request->sources.count ||
           (!is_regression(loss) && !strstr(loss, "cross-entropy") &&
            g->options->columns.count == 2 && firth_find_binding(g->options->columns, "x"));
}

static const char *maps_for(const gatherer *g, const char *name) {
    const char *given = firth_find_binding(g->options->maps, name);
    if (given) return strcmp(given, "none") == 0 ? NULL : given;
    if (!feeds_mlp(g)) return NULL;
    if (strcmp(name, "target") == 0) return is_regression(g->settings->loss) ? "standardise" : NULL;
    /* The pixels of an image have one unit, and those at its edge hardly vary. */
    return firth_column_named(g->rows, name)->dtype == FIRTH_UINT8 ? "standardise:all"
                                                                   : "standardise";
}

/* The words are numbered first, since one-hot counts them. */
static firth_status map_validation(const gatherer *g, const char *name, const char *maps,
                                   const firth_frame *sample) {
    firth_legend trained = firth_trace_legend(g->arena, g->rows, name);
    FIRTH_TRY(firth_renumber_in_frame(g->validation, name, trained, g->error));
    return firth_add_maps(g->validation, name, name, maps, sample, g->error);
}

/* Statistics come from the training rows alone. */
static firth_status add_maps(gatherer *g) {
    firth_frame *sample = g->rows, *unused;
    if (g->options->validation_share > 0) {
        FIRTH_TRY(firth_copy_frame(g->rows, &sample, g->error));
        firth_defer(g->arena, close_frame, sample);
        FIRTH_TRY(hold_out(g, sample, &unused));
    }
    FIRTH_EACH (column, g->options->columns) {
        const char *name = column->name, *maps = maps_for(g, name);
        if (!maps) continue;
        if (g->validation) FIRTH_TRY(map_validation(g, name, maps, sample));
        FIRTH_TRY(firth_add_maps(g->rows, name, name, maps, sample, g->error));
    }
    return FIRTH_OK;
}

/* A whole table holds the target too, and a model that is shown the answer scores well. */
static void warn_of_leaks(const gatherer *g) {
    const char *spec = firth_find_binding(g->options->columns, "target"), *part;
    const char *table = firth_path_in_spec(g->arena, spec, &part);
    FIRTH_EACH (column, g->options->columns)
        if (part && strcmp(column->text, table) == 0 &&
            firth_column_named(g->rows, column->name)->field_count)
            fprintf(stderr,
                    "%s: warning: '%s' takes every column, the target's too; name the others, as "
                    "in %s=%s:a,b\n",
                    table, column->name, column->name, table);
}

static firth_status make_frames(gatherer *g) {
    const firth_training_options *o = g->options;
    FIRTH_TRY(open_files(g, o->columns, "training", &g->rows));
    if (o->validation_files.count)
        FIRTH_TRY(open_files(g, o->validation_files, "validation", &g->validation));
    warn_of_leaks(g);
    const firth_column_info *target = firth_column_named(g->rows, "target");
    if (!g->settings->loss)
        g->settings->loss = is_real(target) || target->rank ? "mse" : "cross-entropy";
    FIRTH_TRY(add_maps(g));
    if (o->validation_share > 0) FIRTH_TRY(hold_out(g, g->rows, &g->validation));
    FIRTH_PUSH(g->arena, g->extras->circumstances,
               (firth_circumstance){"order", o->keeps_order ? "the file's" : "shuffled"});
    return o->keeps_order ? FIRTH_OK : firth_shuffle_frame(g->rows, g->settings->seed, g->error);
}

bool firth_needs_workers(firth_arena *arena, const firth_training_options *options,
                         const firth_frame *frame) {
    FIRTH_EACH (column, options->columns) {
        if (firth_is_folder(firth_path_in_spec(arena, column->text, NULL))) return true;
        firth_transforms maps = firth_list_transforms(arena, frame, column->name);
        FIRTH_EACH (map, maps)
            if (strncmp(map->text, "resize", strlen("resize")) == 0 ||
                strncmp(map->text, "jitter", strlen("jitter")) == 0)
                return true;
    }
    return false;
}

/* Constants */

static void add_number(gatherer *g, const firth_binding *binding) {
    double *value = FIRTH_NEW(g->arena, double);
    *value = strcmp(binding->text, "true") == 0 ? 1 : strtod(binding->text, NULL);
    FIRTH_PUSH(g->arena, g->constants,
               (firth_constant_input){binding->name, .data = {FIRTH_FLOAT64, .elements = value}});
}

static firth_status add_member(gatherer *g, const firth_collection *collection, const char *name) {
    if (firth_find_binding(g->options->columns, name)) return FIRTH_OK;
    FIRTH_EACH (earlier, g->constants)
        if (strcmp(earlier->name, name) == 0) return FIRTH_OK;
    firth_found_array found;
    FIRTH_TRY(firth_look_in(collection, name, &found, g->error));
    if (!found.source || found.array.shape.rank > FIRTH_MAX_RANK ||
        !firth_array_dtype(&found.array))
        return FIRTH_OK;
    FIRTH_PUSH(g->arena, g->constants,
               (firth_constant_input){name, .data = firth_data_of(&found.array)});
    FIRTH_PUSH(g->arena, g->extras->optional_constants, name);
    return FIRTH_OK;
}

static void close_folder(void *folder) {
    closedir(folder);
}

static firth_status add_collection(gatherer *g, const char *path) {
    firth_collection *collection = FIRTH_NEW(g->arena, firth_collection);
    FIRTH_TRY(firth_open_collection(g->arena, path, collection, g->error));
    FIRTH_EACH (member, collection->bundle.members)
        FIRTH_TRY(add_member(g, collection, member->name));
    if (!collection->is_folder) return FIRTH_OK;
    DIR *folder = opendir(path);
    if (!folder) return firth_fail_errno(g->error, path, "read");
    firth_defer(g->arena, close_folder, folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *file = entry->d_name, *extension = firth_extension(file);
        if (strcmp(extension, ".npy") == 0)
            FIRTH_TRY(add_member(g, collection,
                                 firth_format(g->arena, "%.*s", (int)(extension - file), file)));
    }
    return FIRTH_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const firth_constant_input *)a)->name, ((const firth_constant_input *)b)->name);
}

static firth_status add_constants(gatherer *g) {
    FIRTH_EACH (binding, g->request->inputs.bindings)
        if (firth_is_number(binding->text)) add_number(g, binding);
    FIRTH_EACH (path, g->request->inputs.folders)
        FIRTH_TRY(add_collection(g, *path));
    if (g->constants.count) /* a folder has no order of its own */
        qsort(g->constants.items, (size_t)g->constants.count, sizeof *g->constants.items,
              compare_names);
    return FIRTH_OK;
}

firth_status firth_gather_training(firth_arena *arena, const firth_request *request,
                                   firth_training *settings, firth_training_extras *extras,
                                   firth_error *error) {
    gatherer g = {arena, request, &request->training, settings, extras, .error = error};
    FIRTH_TRY(make_frames(&g));
    FIRTH_TRY(add_constants(&g));
    settings->frame = g.rows;
    settings->validation = g.validation;
    settings->constants = g.constants.items;
    settings->constant_count = g.constants.count;
    settings->lr_period =
        request->training.drop_epochs * ((firth_row_count(g.rows) - 1) / settings->batch + 1);
    return FIRTH_OK;
}
