/* Arrays on a GPU, in and out by DLPack. A firth.DeviceArray holds a capsule of its firth_data. */
#include "native.h"

#include "gpu/gpu.h"

static const char data_name[] = "firth_data", tensor_name[] = "dltensor";

static firth_target target_of(DLDeviceType type) {
    return type == kDLCUDA || type == kDLCUDAManaged ? FIRTH_TARGET_CUDA
           : type == kDLOpenCL                       ? FIRTH_TARGET_OPENCL
                                                     : FIRTH_TARGET_CPU;
}

static bool find_place(firth_target target, DLDevice *place) {
    bool is_cuda = target == FIRTH_TARGET_CUDA;
    firth_gpu_facts facts = {0};
    firth_error error;
    firth_status status =
        firth_gpu_find(is_cuda ? FIRTH_GPU_CUDA : FIRTH_GPU_OPENCL, &facts, &error);
    if (status != FIRTH_OK) firth_py_raise(status, &error);
    *place = (DLDevice){is_cuda ? kDLCUDA : kDLOpenCL, facts.ordinal};
    return status == FIRTH_OK;
}

bool firth_py_warn_if_on_host(firth_py_module *self) {
    if (self->has_warned || !firth_stays_on_host(self->module)) return true;
    self->has_warned = true;
    PyObject *nothing = firth_py_call(
        "firth._errors", "warn_of_host",
        Py_BuildValue("(s)",
                      "all of it runs on the host, and none on the GPU; `firth explain` says why"));
    Py_XDECREF(nothing);
    return nothing;
}

/* In */

static bool is_dense(const DLTensor *tensor) {
    bool is_in_order = true;
    int64_t length = 1;
    for (int axis = tensor->ndim - 1; tensor->strides && axis >= 0; axis--) {
        is_in_order &= tensor->shape[axis] == 1 || tensor->strides[axis] == length;
        length *= tensor->shape[axis];
    }
    return is_in_order || !length;
}

static void let_go_of_buffer(PyObject *capsule) {
    firth_gpu_free(FIRTH_GPU_OPENCL, PyCapsule_GetPointer(capsule, NULL));
}

/* Gives what must be kept while the address is in use. */
static PyObject *find_elements(const DLTensor *tensor, void **elements) {
    *elements = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    if (tensor->device.device_type != kDLOpenCL || !tensor->data) Py_RETURN_NONE;
    firth_error error;
    firth_status status =
        firth_gpu_adopt_buffer(tensor->data, (int64_t)tensor->byte_offset, elements, &error);
    if (status != FIRTH_OK) return firth_py_raise(status, &error);
    PyObject *hold = PyCapsule_New(*elements, NULL, let_go_of_buffer);
    if (!hold) firth_gpu_free(FIRTH_GPU_OPENCL, *elements);
    return hold;
}

PyObject *firth_py_view_on_device(firth_target target, const DLTensor *tensor, const char *name,
                                  firth_data *data) {
    DLDevice own;
    if (!target_of(tensor->device.device_type) || target_of(tensor->device.device_type) != target)
        return firth_py_refuse("input '%s' is not in the processor's memory%s", name,
                               target == FIRTH_TARGET_CUDA     ? " or on the CUDA device"
                               : target == FIRTH_TARGET_OPENCL ? " or on the OpenCL device"
                                                               : "");
    if (!find_place(target, &own)) return NULL;
    if (tensor->device.device_id != own.device_id && tensor->device.device_type != kDLCUDAManaged)
        return firth_py_refuse("input '%s' is on the device %d, and Firth uses the device %d", name,
                               tensor->device.device_id, own.device_id);
    if (!is_dense(tensor))
        return firth_py_refuse("input '%s' is on a GPU, so it must be contiguous", name);
    data->device = target;
    data->rank = tensor->ndim;
    for (int axis = 0; axis < tensor->ndim; axis++)
        data->shape[axis] = tensor->shape[axis];
    return find_elements(tensor, &data->elements);
}

/* Out */

static void free_data(PyObject *capsule) {
    firth_data *data = PyCapsule_GetPointer(capsule, data_name);
    firth_free_data(data);
    PyMem_Free(data);
}

static PyObject *list_extents(const firth_data *data) {
    PyObject *shape = PyTuple_New(data->rank);
    for (int axis = 0; shape && axis < data->rank; axis++)
        firth_py_set_item(&shape, axis, PyLong_FromLongLong(data->shape[axis]));
    return shape;
}

/* Takes the elements, even if it fails. */
static PyObject *keep_data(firth_data *result) {
    firth_data *kept = PyMem_Malloc(sizeof *kept);
    PyObject *capsule = kept ? PyCapsule_New(kept, data_name, free_data) : PyErr_NoMemory();
    if (kept && capsule) {
        *kept = *result;
        result->is_allocated = false;
    } else {
        PyMem_Free(kept);
        firth_free_data(result);
    }
    return capsule;
}

PyObject *firth_py_adopt_on_device(firth_data *result) {
    DLDevice place;
    PyObject *capsule = keep_data(result);
    if (!capsule || !find_place(result->device, &place)) {
        Py_XDECREF(capsule);
        return NULL;
    }
    return firth_py_call("firth._device", "DeviceArray",
                         Py_BuildValue("Ni(ii)iN", capsule, result->device, place.device_type,
                                       place.device_id, result->dtype, list_extents(result)));
}

/* A consumer may call this on any thread, and after Python has ended. */
static void delete_tensor(DLManagedTensor *tensor) {
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF((PyObject *)tensor->manager_ctx);
        PyGILState_Release(state);
    }
    free(tensor);
}

/* A consumer renames the capsule. */
static void delete_unless_consumed(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, tensor_name))
        delete_tensor(PyCapsule_GetPointer(capsule, tensor_name));
}

static PyObject *export_array(PyObject *Py_UNUSED(module), PyObject *owner) {
    firth_data *data = PyCapsule_GetPointer(owner, data_name);
    DLDevice place;
    if (!data || !find_place(data->device, &place)) return NULL;
    DLManagedTensor *tensor = malloc(sizeof *tensor);
    if (!tensor) return PyErr_NoMemory();
    long long offset = 0;
    void *start = place.device_type == kDLOpenCL ? firth_gpu_buffer_at(data->elements, &offset)
                                                 : data->elements;
    *tensor = (DLManagedTensor){{start, place, data->rank, firth_py_dlpack_type(data->dtype),
                                 data->shape, NULL, (uint64_t)offset},
                                Py_NewRef(owner),
                                delete_tensor};
    PyObject *capsule = PyCapsule_New(tensor, tensor_name, delete_unless_consumed);
    if (!capsule) delete_tensor(tensor);
    return capsule;
}

/* Takes an array, the GPU that it may be on, and where the copy goes. */
static PyObject *copy_array(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *value;
    firth_target target;
    firth_data from, to = {0};
    if (!PyArg_ParseTuple(arguments, "Oii", &value, &target, &to.device)) return NULL;
    PyObject *view = firth_py_view_for(target, value, &(firth_port_info){.name = "array"}, &from);
    if (!view) return NULL;
    firth_error error;
    PyThreadState *thread = PyEval_SaveThread();
    firth_status status = firth_transfer_data(&from, &to, &error);
    PyEval_RestoreThread(thread);
    Py_DECREF(view);
    return status == FIRTH_OK ? firth_py_adopt(&to) : firth_py_raise(status, &error);
}

bool firth_py_add_device_functions(PyObject *module) {
    static PyMethodDef functions[] = {
        {"export_array", export_array, METH_O, NULL},
        {"copy_array", copy_array, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}
