/* A FIRTH_STEP_STREAMS as C: a table of its tasks, and a team of threads that calls them. */
#include "emit/printer.h"

static const char *print_table(firth_printer *p, const firth_step *step, int count) {
    const char *table = firth_fresh_name(p, "tasks");
    firth_line(p, "static const unsigned short %s[] = {", table);
    FIRTH_EACH (call, step->body) {
        const firth_task *task = (*call)->task;
        firth_text row = {.arena = p->code->arena};
        for (int stream = 0; stream < count; stream++)
            firth_print(&row, " %d,", stream == task->stream ? 0 : task->after[stream]);
        firth_line(p, "    %d, /* after */%s", task->stream, firth_string(&row));
    }
    firth_line(p, "};");
    return table;
}

static void print_dispatch(firth_printer *p, const firth_step *step, const char *streams) {
    const char *task = firth_fresh_name(p, "task"), *status = firth_fresh_name(p, "status");
    firth_line(p, "for (int %s = -1, %s = 0; (%s = firth_next_task(&%s, %s, %s)) >= 0;) {", task,
               status, task, streams, task, status);
    firth_line(p, "    %s = 0;", status);
    firth_line(p, "    switch (%s) {", task);
    for (int i = 0; i < step->body.count; i++) {
        const firth_step *call = step->body.items[i];
        firth_line(p, "    case %d: %s%s%s; break;", i, call->callee->returns_status ? status : "",
                   call->callee->returns_status ? " = " : "", firth_c_invocation(p, call));
    }
    firth_line(p, "    }");
    firth_line(p, "}");
}

void firth_print_streams(firth_printer *p, const firth_step *step) {
    int count = firth_count_streams(step);
    const char *table = print_table(p, step, count), *streams = firth_fresh_name(p, "streams");
    firth_line(p, "firth_streams %s;", streams);
    firth_line(p, "firth_open_streams(&%s, %s, %d, %d);", streams, table, step->body.count, count);
    const char *mode = firth_print_mode(p);
    firth_line(p, "#pragma omp parallel num_threads((int)%s)", firth_c_expression(p, step->value));
    firth_line(p, "{");
    const char *own = firth_print_adoption(p, mode);
    p->indent++;
    print_dispatch(p, step, streams);
    firth_line(p, "firth_set_fp_mode(%s);", own);
    p->indent--;
    firth_line(p, "}");
    if (step->target)
        firth_line(p, "%s = firth_close_streams(&%s);", firth_c_expression(p, step->target),
                   streams);
}
