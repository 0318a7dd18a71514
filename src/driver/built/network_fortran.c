/* The entries of a built network, as Fortran sees them. */
#include "driver/built/network.h"

static firth_fortran_procedure *begin(const firth_built_network *b, const char *ending,
                                      firth_type result) {
    return firth_add_procedure(&b->file->fortran, b->name, ending, result);
}

/* A stream has the axes of a token, and then one that counts tokens. */
static void add_streams(firth_fortran_module *m, firth_fortran_procedure *p, firth_labels streams,
                        firth_passing passing) {
    FIRTH_EACH (stream, streams) {
        firth_fortran_entity e = {stream->name, firth_fortran_type(stream->form.type),
                                  .passing = passing};
        for (int axis = stream->form.rank - 1; axis >= 0; axis--)
            FIRTH_PUSH(m->arena, e.extents,
                       firth_fortran_number(m->arena, stream->form.extents[axis]));
        FIRTH_PUSH(m->arena, e.extents, "*");
        firth_add_dummy(m, p, e);
    }
}

/* An array if the streams are all of one type, and otherwise an address. */
static firth_fortran_entity tokens_of(firth_arena *arena, firth_labels streams,
                                      firth_passing passing) {
    bool are_alike = streams.count;
    FIRTH_EACH (stream, streams)
        are_alike &= stream->form.type == streams.items[0].form.type;
    return are_alike ? firth_fortran_array(arena, "tokens", streams.items[0].form.type, passing)
                     : firth_fortran_address("tokens");
}

/* A function of a flow, and of one of its streams unless that is NULL. */
static firth_fortran_procedure *begin_on_flow(const firth_built_network *b, const char *ending,
                                              firth_type result, const char *stream) {
    firth_fortran_procedure *p = begin(b, ending, result);
    firth_add_dummy(&b->file->fortran, p, firth_fortran_address("flow"));
    if (stream) firth_add_dummy(&b->file->fortran, p, firth_fortran_value(stream, FIRTH_I32));
    return p;
}

static void bind_flow(const firth_built_network *b) {
    firth_fortran_module *m = &b->file->fortran;
    begin_on_flow(b, "_open_flow", FIRTH_I32, NULL)->dummies.items[0].passing = FIRTH_TO_BE_WRITTEN;
    begin_on_flow(b, "_close_flow", FIRTH_VOID, NULL);

    firth_fortran_procedure *push = begin_on_flow(b, "_push_tokens", FIRTH_I32, "input");
    firth_fortran_entity count = firth_fortran_value("count", FIRTH_I64);
    firth_add_dummy(m, push, tokens_of(m->arena, b->network->inputs, FIRTH_TO_BE_READ));
    firth_add_dummy(m, push, count);
    begin_on_flow(b, "_end_input", FIRTH_I32, "input");

    firth_fortran_procedure *pull = begin_on_flow(b, "_pull_tokens", FIRTH_I32, "result");
    count.passing = FIRTH_TO_BE_WRITTEN;
    firth_add_dummy(m, pull, tokens_of(m->arena, b->network->results, FIRTH_TO_BE_WRITTEN));
    firth_add_dummy(m, pull, firth_fortran_value("room", FIRTH_I64));
    firth_add_dummy(m, pull, count);
    begin_on_flow(b, "_is_result_over", FIRTH_BOOL, "result");

    begin_on_flow(b, "_awaited_input", FIRTH_I32, NULL);
    begin_on_flow(b, "_flow_message", FIRTH_VOID, NULL)->returns_text = true;
}

void firth_bind_network_entries(const firth_built_network *b) {
    firth_fortran_module *m = &b->file->fortran;
    if (b->compiled.has_fixed_rates) {
        firth_fortran_procedure *p = begin(b, "", FIRTH_I32);
        firth_add_dummy(m, p, firth_fortran_value("rounds", FIRTH_I64));
        add_streams(m, p, b->network->inputs, FIRTH_TO_BE_READ);
        add_streams(m, p, b->network->results, FIRTH_TO_BE_WRITTEN);
    }
    bind_flow(b);
}
