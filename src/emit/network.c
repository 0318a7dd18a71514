#include "emit/network.h"

#include "emit/prelude.h"
#include "emit/printer.h"

#include <inttypes.h>

extern const char *const firth_runtime_lines[];

void firth_print_runtime(firth_text *out) {
    firth_print(out,
                "#define FIRTH_NET static __attribute__((unused))\n#define FIRTH_NET_IS_BUILT\n");
    firth_print_carried(out, firth_runtime_lines);
}

/* Scripts */

static void print_argument(firth_text *out, firth_binding b) {
    if (b.kind != FIRTH_BIND_ROUNDS) firth_print(out, "(void *)");
    switch (b.kind) {
    case FIRTH_BIND_ROUNDS: firth_print(out, "call->rounds"); break;
    case FIRTH_BIND_PORT:
        firth_print(out, "(call->tokens[%" PRId64 "]", b.at);
        if (b.round_bytes) firth_print(out, " + call->first_round * %" PRId64, b.round_bytes);
        firth_print(out, ")");
        break;
    case FIRTH_BIND_TABLE: firth_print(out, "call->tables[%" PRId64 "]", b.at); break;
    case FIRTH_BIND_STATE: firth_print(out, "(call->state + %" PRId64 ")", b.at); break;
    case FIRTH_BIND_SCRATCH: firth_print(out, "(call->scratch + %" PRId64 ")", b.at); break;
    case FIRTH_BIND_MARKS: firth_print(out, "call->marks"); break;
    case FIRTH_BIND_FAULT: firth_print(out, "&call->fault"); break;
    }
}

static void print_calls(firth_text *out, const char *name, firth_routines routines,
                        const firth_map *plans) {
    int arguments = 0;
    FIRTH_EACH (routine, routines)
        arguments += (*routine)->bindings.count;
    firth_print(out, "%sstatic void %s(firth_net_call *call) {\n    (void)call;\n",
                arguments > FIRTH_LONGEST_OPTIMISED_GLUE ? "FIRTH_GLUE " : "", name);
    FIRTH_EACH (each, routines) {
        const firth_routine *routine = *each;
        const firth_plan *plan = firth_get(plans, routine);
        firth_print(out, "    %s(", firth_main_function(plan)->name);
        for (int i = 0; i < routine->bindings.count + (plan->buffers.count > 0); i++) {
            firth_print(out, "%s\n        ", i ? "," : "");
            print_argument(out, i < routine->bindings.count
                                    ? routine->bindings.items[i]
                                    : (firth_binding){FIRTH_BIND_SCRATCH, routine->scratch_at, 0});
        }
        firth_print(out, ");\n");
    }
    firth_print(out, "}\n\n");
}

/* Gives the initialisers of its two functions. */
static const char *print_script(firth_text *out, const firth_script *script, const firth_map *plans,
                                const char *name) {
    const char *start = script->start.count ? firth_format(out->arena, "%s_start", name) : "0";
    if (script->start.count) print_calls(out, start, script->start, plans);
    print_calls(out, name, script->run, plans);
    return firth_format(out->arena, "%s, %s", start, name);
}

/* Tables */

static void print_name(firth_text *out, firth_net_name name) {
    firth_print(out, "{%s, %d, %d}", firth_c_string(out->arena, name.text), name.line, name.column);
}

/* C has no empty arrays, so one without entries gets a blank, which names `field`. */
static void begin_table(firth_text *out, const char *type, const char *field, const char *prefix,
                        const char *name, int count) {
    firth_print(out, "static const firth_net_%s %s_%s[%d] = {\n", type, prefix, name,
                count ? count : 1);
    if (!count) firth_print(out, "    {.%s = 0},\n", field);
}

static void print_actors(firth_text *out, const firth_net_plan *plan, const firth_map *functions,
                         const char *prefix) {
    begin_table(out, "actor", "block", prefix, "actors", plan->actor_count);
    for (int i = 0; i < plan->actor_count; i++) {
        const firth_net_actor *a = &plan->actors[i];
        firth_print(out, "    {");
        print_name(out, a->name);
        firth_print(out, ", %s, 0, %d, %d, %d, %lld, %lld, %s, %d, %d},\n",
                    (const char *)firth_get(functions, a->data), a->first_port, a->input_count,
                    a->port_count, a->state_bytes, a->block,
                    firth_c_constant(out->arena, FIRTH_F64,
                                     (firth_scalar){.f64 = (double)(int64_t)(a->cost * 16) / 16}),
                    a->is_stateless, a->is_endless);
    }
    firth_print(out, "};\n\n");
}

static void print_wiring(firth_text *out, const firth_net_plan *plan, const char *prefix) {
    begin_table(out, "port", "rate", prefix, "ports", plan->port_count);
    for (int i = 0; i < plan->port_count; i++) {
        const firth_net_port *p = &plan->ports[i];
        firth_print(out, "    {");
        print_name(out, p->channel);
        firth_print(out, ", %d, %lld, %lld},\n", p->stream, p->rate, p->spare);
    }
    firth_print(out, "};\n\n");
    begin_table(out, "stream", "limit", prefix, "streams", plan->stream_count);
    for (int i = 0; i < plan->stream_count; i++) {
        const firth_net_stream *s = &plan->streams[i];
        firth_print(out, "    {");
        print_name(out, s->name);
        firth_print(out, ", %lld, %lld, %lld, %d, %lld, %d},\n", s->token_bytes, s->capacity,
                    s->limit, s->is_bounded, s->round, s->group);
    }
    firth_print(out, "};\n\n");
}

void firth_print_cast(firth_text *out, const firth_cast *cast, const firth_map *plans,
                      const char *prefix) {
    const firth_net_plan *plan = &cast->plan;
    firth_map functions = {.arena = out->arena};
    for (int i = 0; i < plan->actor_count; i++)
        if (!firth_get(&functions, plan->actors[i].data))
            firth_put(&functions, plan->actors[i].data,
                      print_script(out, plan->actors[i].data, plans,
                                   firth_format(out->arena, "%s_actor%d", prefix, i + 1)));
    print_actors(out, plan, &functions, prefix);
    print_wiring(out, plan, prefix);
    begin_table(out, "name", "text", prefix, "faults", cast->fault_count);
    for (int i = 0; i < cast->fault_count; i++) {
        firth_print(out, "    ");
        print_name(out, plan->faults[i]);
        firth_print(out, ",\n");
    }
    firth_print(out,
                "};\n\nstatic const firth_net_plan %s_plan = {\n    %s_actors, %s_ports, "
                "%s_streams, %s_faults,\n"
                "    %d, %d, %d, %d, %d, %lld, %d};\n\n"
                "static __attribute__((unused)) int %s_runs_here(void) {\n    return "
                "firth_cpu_is_supported();\n}\n\n",
                prefix, prefix, prefix, prefix, prefix, plan->actor_count, plan->port_count,
                plan->stream_count, plan->input_count, plan->result_count, plan->scratch_bytes,
                plan->is_pipelined, prefix);
}
