#include "train/step/programs.h"

#include "diff/diff.h"
#include "driver/load/derivative.h"
#include "maps/box.h"

#include <math.h>
#include <string.h>

const char firth_nan_loss[] = "the loss is NaN", firth_infinite_loss[] = "the loss is infinite";

typedef struct writing {
    firth_composer k;
    firth_arena *lasting;
    firth_bound_program *out;
    firth_variables weights, gradients; /* in the learner's order; NULL where there is none */
} writing;

static void start_program(firth_composer *k) {
    firth_arena *arena = k->job.arena;
    firth_code *c = k->code = firth_new_code(arena, "training");
    k->program = FIRTH_NEW(arena, firth_program);
    *k->program = (firth_program){c, .location = firth_in_file(k->job.models.items[0].path)};
    firth_variable *rows = firth_new_variable(c, "rows", FIRTH_ARGUMENT, FIRTH_I64);
    rows->is_size = true;
    rows->typical = k->recipe->batch;
    k->rows = firth_value_of(c, rows);
    FIRTH_PUSH(arena, c->arguments, rows);
    FIRTH_PUSH(arena, k->program->sizes, "rows");
    FIRTH_EACH (column, k->recipe->columns)
        FIRTH_PUSH(arena, k->columns,
                   firth_new_variable(c, column->name, FIRTH_ARGUMENT, FIRTH_U8));
    k->target = firth_new_variable(c, "target", FIRTH_ARGUMENT, FIRTH_U8);
    k->facts = firth_new_buffer(c, "facts", FIRTH_I64, 1,
                                FIRTH_ARGUMENTS(firth_index(c, FIRTH_TRAINING_FACTS)));
    k->facts->role = FIRTH_ARGUMENT;
    k->linkage = (firth_linkage){"", ""};
}

static void bind_input(writing *w, firth_variable *array, const void *place, bool is_written) {
    if (!array->rank) firth_shape_rows(&w->k, array, FIRTH_U8, 0, NULL);
    firth_add_input(&w->k, array, is_written);
    FIRTH_PUSH(w->lasting, w->out->inputs, place);
}

static void bind_weights(writing *w) {
    firth_composer *k = &w->k;
    FIRTH_EACH (trained, k->learner->trained) {
        const char *name = firth_name_trained(k->code->arena, trained);
        firth_variable *table = NULL;
        FIRTH_EACH (weight, k->program->weights)
            if (strcmp(weight->port.name, name) == 0) table = weight->table;
        FIRTH_PUSH(k->code->arena, w->weights, table);
        if (table) bind_input(w, table, k->learner->resident.weights + trained->offset, false);
    }
    k->program->weights.count = 0;
}

static firth_status write_score(writing *w) {
    firth_composer *k = &w->k;
    start_program(k);
    firth_prediction y;
    FIRTH_TRY((k->learner->entry ? firth_predict_by_model : firth_predict_by_function)(k, &y));
    FIRTH_TRY(firth_add_loss(k, y));
    firth_add_steps(k->code, &k->start, k->code->body);
    k->code->body = k->start;
    FIRTH_EACH (column, k->columns)
        bind_input(w, *column, NULL, false);
    bind_input(w, k->target, NULL, false);
    bind_input(w, k->facts, k->learner->code->facts, false);
    bind_weights(w);
    return FIRTH_OK;
}

static firth_variable *find_result(const firth_program *program, const char *name) {
    const firth_tensor_port *port = firth_find_tensor_port(program->results, name);
    return port ? program->code->outputs.items[port - program->results.items] : NULL;
}

static firth_status add_gradients(writing *w) {
    firth_composer *k = &w->k;
    firth_arena *arena = k->code->arena;
    firth_derivative wanted = {.tape_budget = k->job.options.derivative.tape_budget};
    FIRTH_PUSH(arena, wanted.only, "loss");
    firth_strings names = {0};
    for (int i = 0; i < w->weights.count; i++) {
        const firth_trained *trained = &k->learner->trained.items[i];
        const char *name = firth_name_trained(arena, trained);
        bool is_learned = w->weights.items[i] && !trained->is_statistic;
        if (is_learned) FIRTH_PUSH(arena, wanted.vjp, name);
        FIRTH_PUSH(arena, names, is_learned ? firth_format(arena, "d_%s", name) : name);
    }
    if (!wanted.vjp.count)
        return firth_refuse_recipe(k, k->program->location,
                                   "the prediction depends on no weight that is to be learned");
    firth_report_stage(&k->job, "differentiating");
    FIRTH_TRY(firth_differentiate(k->program, &wanted, NULL, k->error));
    FIRTH_PUSH(w->lasting, w->out->inputs, &k->learner->code->seed);
    FIRTH_EACH (name, names)
        FIRTH_PUSH(arena, w->gradients, find_result(k->program, *name));
    return FIRTH_OK;
}

/* A gradient is copied from its adjoint only once the whole backward pass is over. */
static firth_variable *find_adjoint(firth_code *c, firth_step *last_user,
                                    const firth_variable *gradient) {
    firth_box nest = firth_open_nest(c, last_user);
    const firth_step *copy = nest.body.count == 1 ? firth_store_of(nest) : NULL;
    if (!copy || copy->target->variable != gradient || copy->value->op != FIRTH_LOAD) return NULL;
    firth_variable *adjoint = copy->value->variable;
    return adjoint->role == FIRTH_TEMPORARY && !adjoint->ring &&
                   firth_element_count(c, adjoint) == firth_element_count(c, gradient)
               ? adjoint
               : NULL;
}

static firth_map find_last_users(firth_code *c, firth_block block) {
    firth_map users = {.arena = c->arena};
    FIRTH_EACH (step, block) {
        firth_variables named = firth_named_in(c, firth_single(c, *step));
        FIRTH_EACH (variable, named)
            firth_put(&users, *variable, *step);
    }
    return users;
}

/* Each array's sum starts after the last step that uses it, while later steps go on. For a GPU all
 * start at the end, since the host's copy of an array lasts only until the next kernel. */
static void sum_over_peers(writing *w) {
    firth_composer *k = &w->k;
    firth_code *c = k->code;
    firth_map users = find_last_users(c, c->body), is_copy = {.arena = c->arena};
    firth_variables shared = {0};
    for (int i = 0; i < w->gradients.count; i++) {
        firth_variable *gradient = w->gradients.items[i];
        if (!gradient || k->learner->trained.items[i].is_statistic) continue;
        firth_step *last = firth_get(&users, gradient);
        firth_variable *adjoint = find_adjoint(c, last, gradient);
        if (adjoint) firth_put(&is_copy, last, last);
        FIRTH_PUSH(c->arena, shared, adjoint ? adjoint : gradient);
    }
    FIRTH_PUSH(c->arena, shared, find_result(k->program, "loss"));
    FIRTH_PUSH(c->arena, shared, find_result(k->program, "hits"));
    firth_block work = {0}, copies = {0}, body = {0};
    FIRTH_EACH (step, c->body)
        FIRTH_PUSH(c->arena, *(firth_get(&is_copy, *step) ? &copies : &work), *step);
    users = find_last_users(c, work);
    firth_node *peers =
        firth_element(c, k->facts, FIRTH_ARGUMENTS(firth_index(c, FIRTH_TRAINING_PEERS)));
    FIRTH_EACH (step, work) {
        FIRTH_PUSH(c->arena, body, *step);
        FIRTH_EACH (array, shared) {
            const firth_step *last =
                k->learner->device ? work.items[work.count - 1] : firth_get(&users, *array);
            if (last == *step) firth_add_start_of_sum(c, &body, peers, *array);
        }
    }
    firth_add_end_of_sums(c, &body, peers, shared);
    firth_add_steps(c, &body, copies);
    c->body = body;
}

static void add_updates(writing *w) {
    firth_composer *k = &w->k;
    firth_code *c = k->code;
    firth_learner *learner = k->learner;
    firth_node *loss =
        firth_hold(/* so that a GPU is asked for it once */
                   c, &c->body, "loss",
                   firth_flat_element(c, find_result(k->program, "loss"), firth_index(c, 0)));
    firth_node *is_finite =
        firth_binary(c->pool, FIRTH_LT, firth_call_math(c->pool, FIRTH_MATH_FABS, &loss),
                     firth_constant(c->pool, FIRTH_F64, (firth_scalar){.f64 = INFINITY}));
    firth_add_fault(k->program, &c->body, firth_binary(c->pool, FIRTH_EQ, loss, loss),
                    (firth_fault){k->program->location, firth_nan_loss, false});
    firth_add_fault(k->program, &c->body, is_finite,
                    (firth_fault){k->program->location, firth_infinite_loss, false});
    firth_add_updates(k, w->weights, w->gradients, &c->body);
    FIRTH_PUSH(w->lasting, w->out->inputs, learner->code->settings);
    for (int i = 0; i < w->weights.count; i++) {
        const firth_trained *trained = &learner->trained.items[i];
        for (int m = 0; m < 2 && learner->moments[m]; m++)
            if (w->gradients.items[i] && !trained->is_statistic)
                FIRTH_PUSH(w->lasting, w->out->inputs,
                           learner->resident.moments[m] + trained->offset);
    }
}

static void bind_results(writing *w) {
    firth_learner *learner = w->k.learner;
    const firth_program *program = w->k.program;
    FIRTH_EACH (array, program->code->outputs) {
        void *place = *array == find_result(program, "loss") ? &learner->code->score.loss
                                                             : &learner->code->score.hits;
        for (int i = 0; i < w->gradients.count; i++)
            if (w->gradients.items[i] == *array)
                place = learner->resident.gradients + learner->trained.items[i].offset;
        FIRTH_PUSH(w->lasting, w->out->results, place);
    }
    w->out->extents =
        firth_allocate(w->lasting, (size_t)program->results.count, sizeof *w->out->extents);
}

/* All that the program depends on, beside the job. */
static firth_bytes describe(firth_arena *arena, const firth_recipe *r, bool learns) {
    firth_text text = {.arena = arena};
    firth_print(&text, "training %d %d %d %d %d %d %lld %s\n%s\n%s\n", learns, (int)r->optimizer,
                r->has_momentum, r->clips, r->has_peers, r->learn.count > 0, (long long)r->batch,
                firth_format_shape(arena, &r->target.shape), r->loss,
                r->prediction ? r->prediction : "");
    FIRTH_EACH (column, r->columns)
        firth_print(&text, "%s %s\n", column->name, firth_format_shape(arena, &column->shape));
    FIRTH_EACH (constant, r->constants) {
        firth_print(&text, "%s=%s %d\n", constant->name,
                    firth_format_shape(arena, &constant->array.shape),
                    (int)firth_array_dtype(&constant->array));
        firth_append(&text, constant->array.elements, firth_array_size(&constant->array));
    }
    return (firth_bytes){text.bytes, text.length};
}

static firth_status compile(writing *w, bool learns) {
    firth_composer *k = &w->k;
    const char *path, *source = k->job.models.items[0].path;
    FIRTH_TRY(firth_find_entry_path(&k->job, describe(k->job.arena, k->recipe, learns), k->linkage,
                                    &path, k->error));
    firth_runnable *runnable = &w->out->runnable;
    if (firth_load_runnable(w->lasting, source, path, runnable, &(firth_error){0}) == FIRTH_OK)
        return FIRTH_OK;
    FIRTH_TRY(firth_store_runnable(&k->job, source, k->program, k->linkage, (firth_needs){0}, path,
                                   k->error));
    return firth_load_runnable(w->lasting, source, path, runnable, k->error);
}

firth_status firth_make_program(const firth_c_job *job, const firth_recipe *recipe,
                                firth_learner *learner, bool learns, firth_error *error) {
    writing w = {{*job, recipe, learner, .error = error},
                 job->arena,
                 .out = learns ? &learner->code->step : &learner->code->scoring};
    w.k.job.arena = firth_child_arena(job->arena);
    w.k.job.training = (firth_onnx_training){learns, recipe->has_peers, recipe->learn.count > 0,
                                             .typical_rows = recipe->batch};
    FIRTH_TRY(write_score(&w));
    learner->prediction = firth_copy_string(job->arena, learner->prediction);
    if (learns) FIRTH_TRY(add_gradients(&w));
    if (learns && recipe->has_peers) sum_over_peers(&w);
    if (learns) add_updates(&w);
    bind_results(&w);
    FIRTH_TRY(compile(&w, learns));
    firth_release(w.k.job.arena);
    return FIRTH_OK;
}
