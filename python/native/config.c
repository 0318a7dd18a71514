/* Lists of names, and a firth._options.Config as a firth_config. */
#include "native.h"

static bool read_names(PyObject *tuple, firth_py_names *names) {
    names->count = (int)PyTuple_GET_SIZE(tuple);
    names->items = (const char **)PyMem_Calloc((size_t)names->count, sizeof *names->items);
    if (!names->items) return PyErr_NoMemory();
    for (int i = 0; i < names->count; i++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, i), "y", &names->items[i])) return false;
    return true;
}

/* Python calls it again with NULL if a later argument is wrong. */
int firth_py_to_names(PyObject *tuple, void *names) {
    if (tuple && !PyTuple_Check(tuple)) return PyErr_BadArgument();
    if (tuple && read_names(tuple, names)) return Py_CLEANUP_SUPPORTED;
    firth_py_free_names(names);
    return 0;
}

void firth_py_free_names(firth_py_names *names) {
    PyMem_Free((void *)names->items);
    *names = (firth_py_names){0};
}

/* A Config as it is being read. Its lists are freed after use. */
typedef struct reader {
    PyObject *given;
    firth_config config;
} reader;

static bool read_list(const reader *r, const char *field, const char *const **items, int *count) {
    PyObject *tuple = PyObject_GetAttrString(r->given, field);
    firth_py_names names = {0};
    bool is_read = tuple && firth_py_to_names(tuple, &names);
    Py_XDECREF(tuple);
    *items = names.items;
    *count = names.count;
    return is_read;
}

/* The format is PyArg_Parse's. The Config goes on owning any characters. */
static bool read_field(const reader *r, const char *field, const char *format, void *value) {
    PyObject *object = PyObject_GetAttrString(r->given, field);
    bool is_read = object && PyArg_Parse(object, format, value);
    Py_XDECREF(object);
    return is_read;
}

static bool read_switch(const reader *r, const char *field, bool *value) {
    int truth = 0;
    bool is_read = read_field(r, field, "p", &truth);
    *value = truth;
    return is_read;
}

static bool read_model(reader *r) {
    PyObject *model;
    Py_ssize_t size;
    if (!read_field(r, "model", "O", (void *)&model) ||
        !PyArg_Parse(model, "z#", &r->config.model, &size))
        return false;
    r->config.model_size = (size_t)size;
    return true;
}

static bool read_sizes(reader *r) {
    PyObject *pairs;
    if (!read_field(r, "sizes", "O", (void *)&pairs)) return false;
    Py_ssize_t count = PyTuple_Size(pairs);
    if (count < 0) return false;
    firth_size *sizes = PyMem_Calloc((size_t)count, sizeof *sizes);
    if (!sizes) return PyErr_NoMemory();
    r->config.sizes = sizes;
    r->config.size_count = (int)count;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(pairs, i), "(sL)", &sizes[i].name, &sizes[i].value))
            return false;
    return true;
}

static bool read_config(reader *r) {
    firth_config *c = &r->config;
    return read_list(r, "sources", &c->sources, &c->source_count) && read_model(r) &&
           read_list(r, "includes", &c->includes, &c->include_count) &&
           read_list(r, "defines", &c->defines, &c->define_count) &&
           read_field(r, "entry", "z", (void *)&c->entry) &&
           read_list(r, "only", &c->only, &c->only_count) &&
           read_list(r, "given", &c->given, &c->given_count) &&
           read_list(r, "vjp", &c->vjp, &c->vjp_count) &&
           read_list(r, "jvp", &c->jvp, &c->jvp_count) &&
           read_list(r, "jacobian", &c->jacobian, &c->jacobian_count) &&
           read_list(r, "extents", &c->extents, &c->extent_count) &&
           read_field(r, "tape_budget", "L", &c->tape_budget) &&
           read_switch(r, "queues", &c->queues) && read_field(r, "capacity", "L", &c->capacity) &&
           read_field(r, "tokens", "L", &c->tokens) && read_field(r, "target", "i", &c->target) &&
           read_field(r, "cpu", "z", (void *)&c->cpu) && read_sizes(r) &&
           read_field(r, "schedule", "z", (void *)&c->schedule) &&
           read_field(r, "threads", "i", &c->threads) &&
           read_field(r, "streams", "i", &c->streams) && read_switch(r, "exact", &c->exact) &&
           read_switch(r, "tf32", &c->tf32);
}

bool firth_py_with_config(PyObject *given, firth_py_config_user *use, void *data) {
    reader r = {.given = given};
    const firth_config *c = &r.config;
    bool is_used = read_config(&r) && use(data, c);
    const void *lists[] = {c->sources, c->includes, c->defines,  c->only,    c->given,
                           c->vjp,     c->jvp,      c->jacobian, c->extents, c->sizes};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        PyMem_Free((void *)lists[i]);
    return is_used;
}
