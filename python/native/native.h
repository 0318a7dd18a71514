/* The extension module over firth.h.
 *
 * As in Python's own API, a function that gives NULL or false has raised an exception. */
#ifndef FIRTH_PYTHON_NATIVE_H
#define FIRTH_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL firth_numpy_api
#ifndef FIRTH_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <dlpack/dlpack.h>
#include <firth.h>
#include <numpy/arrayobject.h>

typedef struct firth_py_module {
    PyObject ob_base;
    firth_module *module; /* NULL until __init__ succeeds */
    firth_target target;
    bool has_warned;
    int input_count, result_count;
    PyObject *inputs, *results; /* dictionaries from names to indices */
} firth_py_module;

/* Once, after a GPU's module is loaded, or is built by a run. */
bool firth_py_warn_if_on_host(firth_py_module *self);

/* Takes a firth._options.Config. What it gives lasts only until `use` returns. */
typedef bool firth_py_config_user(void *data, const firth_config *config);
bool firth_py_with_config(PyObject *given, firth_py_config_user *use, void *data);

PyObject *firth_py_message(const firth_error *error);

/* Raises the firth.Error that stands for the status. Both give NULL. */
PyObject *firth_py_raise(firth_status status, const firth_error *error);
PyObject *firth_py_refuse(const char *format, ...); /* as for PyUnicode_FromFormat */

PyObject *firth_py_none_or_raise(firth_status status, const firth_error *error);

/* Calls a function of a module of the package. Takes the tuple of arguments, which may be NULL. */
PyObject *firth_py_call(const char *module, const char *function, PyObject *arguments);

/* A new reference to the dense array that `data` is set to describe. It is a view of the value if
 * that is possible. If not, and the input is written, NumPy's write-back is pending on it. */
PyArrayObject *firth_py_view(PyObject *value, const firth_port_info *input, firth_data *data);

/* The same, unless the value is on the target's GPU. It then gives a tuple that starts with the
 * value, and holds its elements. */
PyObject *firth_py_view_for(firth_target target, PyObject *value, const firth_port_info *input,
                            firth_data *data);

/* Sets all but the dtype, and gives what holds the address. */
PyObject *firth_py_view_on_device(firth_target target, const DLTensor *tensor, const char *name,
                                  firth_data *data);

DLDataType firth_py_dlpack_type(firth_dtype dtype);

/* Takes the result's elements, even if it fails. The first also serves for the second. */
PyObject *firth_py_adopt(firth_data *result);
PyObject *firth_py_adopt_on_device(firth_data *result);

/* A new NumPy array with the tensor's elements, wherever they are. */
PyObject *firth_py_copy(const firth_data *data);

typedef struct firth_py_run_call {
    firth_module *module;
    const firth_data *inputs;
    firth_data *results;
    int *stop; /* a RunOptions' flag, or NULL */
    firth_error *error;
} firth_py_run_call;

/* Runs without the GIL. False if Ctrl-C has stopped it. If the handler of that signal raises
 * nothing, the run starts again. */
bool firth_py_run_interruptibly(const firth_py_run_call *call, firth_status *status);

PyObject *firth_py_run(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                       PyObject *keywords);

/* Module._run_network, which takes only the feeds. It gives the results, and None or else a
 * status and its message. */
PyObject *firth_py_run_network(PyObject *self, PyObject *feeds);

PyObject *firth_py_flow_type(PyObject *module, const char *name);

/* Names go back and forth as UTF-8, and keep any other bytes. NULL is None. */
PyObject *firth_py_decode(const char *name);

/* Takes the item, which may be NULL. That clears the tuple. */
static inline void firth_py_set_item(PyObject **tuple, Py_ssize_t index, PyObject *item) {
    if (item)
        PyTuple_SET_ITEM(*tuple, index, item);
    else
        Py_CLEAR(*tuple);
}

/* The characters stay in a tuple of bytes. */
typedef struct firth_py_names {
    const char **items;
    int count;
} firth_py_names;

int firth_py_to_names(PyObject *tuple, void *names); /* for "O&" */
void firth_py_free_names(firth_py_names *names);

/* Frames and iterators are capsules, which the package's own classes hold. */
int firth_py_to_frame(PyObject *capsule, void *frame); /* for "O&" */
bool firth_py_add_device_functions(PyObject *module);
bool firth_py_add_frame_functions(PyObject *module);
bool firth_py_add_iterator_functions(PyObject *module);
bool firth_py_add_trainer_functions(PyObject *module);

/* Its data is a firth._columns.Hook. */
firth_row_function firth_py_compute_row;

#endif
