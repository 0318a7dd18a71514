/* Module.run. A small model computes in a microsecond, so the usual call allocates nothing but its
 * results, and runs no Python code. */
#include "native.h"

enum { FEW_PORTS = 8, PARAMETERS = 3 };

/* One entry for each input, and then one for each result. */
typedef struct call {
    firth_py_module *self;
    firth_data *data;
    PyObject **arrays; /* as firth_py_view_for and firth_py_adopt give them */
    PyObject **remark; /* gets a status that comes with results, and its message; or is NULL */
    int *stop;         /* or NULL */
} call;

static int index_of(PyObject *indices, PyObject *name, const char *role) {
    PyObject *index = PyDict_GetItemWithError(indices, name);
    if (index) return (int)PyLong_AsLong(index);
    PyObject *names = PyErr_Occurred() ? NULL : PyDict_Keys(indices);
    if (names) firth_py_refuse("there is no %s named %R; the %ss are %R", role, name, role, names);
    Py_XDECREF(names);
    return -1;
}

static bool bind(const call *c, PyObject *name, PyObject *value) {
    int i = index_of(c->self->inputs, name, "input");
    if (i < 0) return false;
    if (value == Py_None || c->arrays[i]) return true;
    Py_INCREF(value); /* converting it may run code that changes the dictionary */
    c->arrays[i] =
        firth_py_view_for(c->self->target, value, firth_input_at(c->self->module, i), &c->data[i]);
    Py_DECREF(value);
    for (int result = 0; c->data[i].device && result < c->self->result_count; result++)
        c->data[c->self->input_count + result].device = c->data[i].device;
    return c->arrays[i];
}

static bool bind_all(const call *c, PyObject *feeds) {
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(feeds, &position, &name, &value);)
        if (!bind(c, name, value)) return false;
    return true;
}

static bool compute(const call *c) {
    firth_error error;
    firth_status status;
    firth_py_run_call run = {c->self->module, c->data, c->data + c->self->input_count, c->stop,
                             &error};
    if (!firth_py_run_interruptibly(&run, &status)) return false;
    if (status == FIRTH_OK) return firth_py_warn_if_on_host(c->self);
    if (!c->remark || (status != FIRTH_LEFT_OVER && status != FIRTH_MID_ROUND))
        return firth_py_raise(status, &error);
    *c->remark = Py_BuildValue("iN", status, firth_py_message(&error));
    return *c->remark;
}

static bool is_written_back(PyObject *array) {
    return PyArray_Check(array) &&
           PyArray_CHKFLAGS((PyArrayObject *)array, NPY_ARRAY_WRITEBACKIFCOPY);
}

/* The array that a C function was given for a result. */
static PyObject *written_input(const call *c, int result) {
    const char *name = firth_result_at(c->self->module, result)->name;
    for (int i = 0; i < c->self->input_count; i++) {
        PyObject *array = c->arrays[i];
        if (!array || strcmp(firth_input_at(c->self->module, i)->name, name) != 0) continue;
        if (c->data[i].device) return Py_NewRef(PyTuple_GET_ITEM(array, 0));
        return Py_NewRef(is_written_back(array) ? PyArray_BASE((PyArrayObject *)array) : array);
    }
    return PyErr_Format(PyExc_SystemError, "the result '%s' has no storage", name);
}

static PyObject *result_at(const call *c, int result) {
    int i = c->self->input_count + result;
    if (!c->arrays[i])
        c->arrays[i] =
            c->data[i].is_allocated ? firth_py_adopt(&c->data[i]) : written_input(c, result);
    return Py_XNewRef(c->arrays[i]);
}

/* `names` is a tuple, or NULL for all. */
static PyObject *list_results(const call *c, PyObject *names) {
    Py_ssize_t count = names ? PyTuple_GET_SIZE(names) : c->self->result_count;
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        int index =
            names ? index_of(c->self->results, PyTuple_GET_ITEM(names, i), "output") : (int)i;
        PyObject *result = index < 0 ? NULL : result_at(c, index);
        if (result)
            PyList_SET_ITEM(list, i, result);
        else
            Py_CLEAR(list);
    }
    return list;
}

/* Copies back what was written to the dense copy of an input, or drops it after a failure. */
static PyObject *finish(const call *c, PyObject *results) {
    for (int i = 0; i < c->self->input_count + c->self->result_count; i++) {
        PyArrayObject *array = (PyArrayObject *)c->arrays[i];
        firth_free_data(&c->data[i]);
        if (array && is_written_back(c->arrays[i])) {
            if (!results)
                PyArray_DiscardWritebackIfCopy(array);
            else if (PyArray_ResolveWritebackIfCopy(array) < 0)
                Py_CLEAR(results);
        }
        Py_XDECREF(array);
    }
    return results;
}

static PyObject *run_with(const call *c, PyObject *names, PyObject *feeds) {
    for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); i++)
        if (index_of(c->self->results, PyTuple_GET_ITEM(names, i), "output") < 0) return NULL;
    return finish(c, bind_all(c, feeds) && compute(c) ? list_results(c, names) : NULL);
}

static PyObject *run(firth_py_module *self, PyObject *names, PyObject *feeds, PyObject **remark,
                     int *stop) {
    size_t ports = (size_t)self->input_count + (size_t)self->result_count;
    if (ports <= FEW_PORTS) {
        firth_data data[FEW_PORTS];
        PyObject *arrays[FEW_PORTS] = {0};
        memset(data, 0, ports * sizeof *data);
        return run_with(&(call){self, data, arrays, remark, stop}, names, feeds);
    }
    call c = {self, PyMem_Calloc(ports, sizeof(firth_data)),
              (PyObject **)PyMem_Calloc(ports, sizeof(void *)), remark, stop};
    PyObject *results = c.data && c.arrays ? run_with(&c, names, feeds) : PyErr_NoMemory();
    PyMem_Free(c.data);
    PyMem_Free((void *)c.arrays);
    return results;
}

/* The options may be another runtime's, which have no flag. */
static PyObject *run_with_options(firth_py_module *self, PyObject *names, PyObject *feeds,
                                  PyObject *options) {
    if (!PyTuple_GET_SIZE(names)) names = NULL;
    if (options == Py_None || !PyObject_HasAttrString(options, "_stop"))
        return run(self, names, feeds, NULL, NULL);
    PyObject *flag = PyObject_GetAttrString(options, "_stop"), *results = NULL;
    if (!flag) return NULL;
    if (PyArray_Check(flag) && PyArray_NBYTES((PyArrayObject *)flag) == sizeof(int))
        results = run(self, names, feeds, NULL, PyArray_DATA((PyArrayObject *)flag));
    else
        PyErr_SetString(PyExc_TypeError, "run_options is not a firth.RunOptions");
    Py_DECREF(flag);
    return results;
}

/* Are these all of the module's outputs, and none but its inputs? -1 after an exception. */
static int is_whole(const firth_py_module *self, PyObject *names, PyObject *feeds) {
    PyObject *name;
    int holds = 1;
    for (Py_ssize_t position = 0; holds > 0 && PyDict_Next(feeds, &position, &name, NULL);)
        holds = PyDict_Contains(self->inputs, name);
    if (!PyTuple_GET_SIZE(names)) return holds;
    for (Py_ssize_t i = 0; holds > 0 && i < PyTuple_GET_SIZE(names); i++)
        holds = PyDict_Contains(self->results, PyTuple_GET_ITEM(names, i));
    for (Py_ssize_t position = 0; holds > 0 && PyDict_Next(self->results, &position, &name, NULL);)
        holds = PySequence_Contains(names, name);
    return holds;
}

/* A session's _find_part gives the module that computes just what is asked. */
static PyObject *run_part(firth_py_module *self, PyObject *names, PyObject *feeds,
                          PyObject *options) {
    int whole = is_whole(self, names, feeds);
    if (whole < 0) return NULL;
    if (whole || !PyObject_HasAttrString((PyObject *)self, "_find_part"))
        return run_with_options(self, names, feeds, options);
    PyObject *part = PyObject_CallMethod((PyObject *)self, "_find_part", "OO", names, feeds);
    if (!part) return NULL;
    PyObject *results = part == (PyObject *)self
                            ? run_with_options(self, names, feeds, options)
                            : PyObject_CallMethod(part, "run", "OOO", names, feeds, options);
    Py_DECREF(part);
    return results;
}

/* Takes None or any sequence of names, and any mapping. */
static PyObject *run_as_given(firth_py_module *self, PyObject *names, PyObject *feeds,
                              PyObject *options) {
    if (PyUnicode_Check(names)) return PyErr_Format(PyExc_TypeError, "put %R in a list", names);
    if (!PyDict_CheckExact(feeds) && !PyObject_HasAttrString(feeds, "keys"))
        return PyErr_Format(PyExc_TypeError, "input_feed must map names to arrays, and is a %s",
                            Py_TYPE(feeds)->tp_name);
    PyObject *tuple = names == Py_None ? PyTuple_New(0) : PySequence_Tuple(names);
    if (!tuple) return NULL;
    PyObject *dictionary = PyDict_CheckExact(feeds)
                               ? Py_NewRef(feeds)
                               : PyObject_CallOneArg((PyObject *)&PyDict_Type, feeds);
    PyObject *results = dictionary ? run_part(self, tuple, dictionary, options) : NULL;
    Py_XDECREF(dictionary);
    Py_DECREF(tuple);
    return results;
}

static int place_of(PyObject *keyword) {
    static const char *const parameters[PARAMETERS] = {"output_names", "input_feed", "run_options"};
    int place = 0;
    while (place < PARAMETERS && PyUnicode_CompareWithASCIIString(keyword, parameters[place]) != 0)
        place++;
    return place;
}

static bool sort_arguments(PyObject *const *arguments, Py_ssize_t count, PyObject *keywords,
                           PyObject *sorted[PARAMETERS]) {
    for (Py_ssize_t i = 0; i < count + (keywords ? PyTuple_GET_SIZE(keywords) : 0); i++) {
        Py_ssize_t place = i < count ? i : place_of(PyTuple_GET_ITEM(keywords, i - count));
        if (place >= PARAMETERS || sorted[place]) return false;
        sorted[place] = arguments[i];
    }
    return sorted[0] && sorted[1];
}

PyObject *firth_py_run(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                       PyObject *keywords) {
    firth_py_module *module = (firth_py_module *)self;
    PyObject *sorted[PARAMETERS] = {0};
    if (!sort_arguments(arguments, count, keywords, sorted))
        return PyErr_Format(PyExc_TypeError, "expected run(output_names, input_feed)");
    if (!module->module) return firth_py_refuse("nothing is loaded");
    return run_as_given(module, sorted[0], sorted[1], sorted[2] ? sorted[2] : Py_None);
}

PyObject *firth_py_run_network(PyObject *self, PyObject *feeds) {
    if (!PyDict_Check(feeds)) return PyErr_Format(PyExc_TypeError, "expected a dictionary");
    PyObject *remark = NULL, *results = run((firth_py_module *)self, NULL, feeds, &remark, NULL);
    PyObject *both = results ? PyTuple_Pack(2, results, remark ? remark : Py_None) : NULL;
    Py_XDECREF(remark);
    Py_XDECREF(results);
    return both;
}
