/* NumPy's and DLPack's arrays as firth_data, and back. */
#include "native.h"

enum { DLPACK_BOOL = 6 /* which older headers lack */ };

/* NumPy has no bfloat16 of its own. Its bits pass for uint16, so this row comes after that one. */
static const struct spelling {
    firth_dtype dtype;
    int numpy, size;
    char kind;
    uint8_t dlpack;
} spellings[] = {
    {FIRTH_FLOAT32, NPY_FLOAT32, 4, 'f', kDLFloat},  {FIRTH_INT64, NPY_INT64, 8, 'i', kDLInt},
    {FIRTH_FLOAT64, NPY_FLOAT64, 8, 'f', kDLFloat},  {FIRTH_INT32, NPY_INT32, 4, 'i', kDLInt},
    {FIRTH_FLOAT16, NPY_FLOAT16, 2, 'f', kDLFloat},  {FIRTH_INT16, NPY_INT16, 2, 'i', kDLInt},
    {FIRTH_BOOLEAN, NPY_BOOL, 1, 'b', DLPACK_BOOL},  {FIRTH_INT8, NPY_INT8, 1, 'i', kDLInt},
    {FIRTH_UINT64, NPY_UINT64, 8, 'u', kDLUInt},     {FIRTH_UINT32, NPY_UINT32, 4, 'u', kDLUInt},
    {FIRTH_UINT16, NPY_UINT16, 2, 'u', kDLUInt},     {FIRTH_UINT8, NPY_UINT8, 1, 'u', kDLUInt},
    {FIRTH_BFLOAT16, NPY_UINT16, 2, 'u', kDLBfloat}, {FIRTH_NO_DTYPE, NPY_NOTYPE, 0, 0, 0},
};

static firth_dtype dtype_of_array(PyArrayObject *array) {
    const PyArray_Descr *type = PyArray_DESCR(array);
    if (PyArray_ISUSERDEF(array))
        return strcmp(type->typeobj->tp_name, "ml_dtypes.bfloat16") ? FIRTH_NO_DTYPE
                                                                    : FIRTH_BFLOAT16;
    const struct spelling *row = spellings;
    while (row->dtype && (row->kind != type->kind || row->size != PyArray_ITEMSIZE(array)))
        row++;
    return row->dtype;
}

static const struct spelling *spelling_of_dlpack(DLDataType type) {
    const struct spelling *row = spellings;
    while (row->dtype && (row->dlpack != type.code || 8 * row->size != type.bits))
        row++;
    return row->dtype && type.lanes == 1 ? row : NULL;
}

static const struct spelling *spelling_of(firth_dtype dtype) {
    const struct spelling *row = spellings;
    while (row->dtype && row->dtype != dtype)
        row++;
    return row;
}

DLDataType firth_py_dlpack_type(firth_dtype dtype) {
    return (DLDataType){spelling_of(dtype)->dlpack, (uint8_t)(8 * spelling_of(dtype)->size), 1};
}

static PyArray_Descr *numpy_type_of(firth_dtype dtype) {
    if (dtype == FIRTH_BFLOAT16)
        return (PyArray_Descr *)firth_py_call("firth._arrays", "bfloat16", PyTuple_New(0));
    return PyArray_DescrFromType(spelling_of(dtype)->numpy);
}

/* An array over memory that `owner` keeps alive. Takes the type and the owner. */
static PyObject *array_over(PyArray_Descr *type, int rank, const int64_t *shape,
                            const npy_intp *strides, void *elements, PyObject *owner) {
    _Static_assert(sizeof(npy_intp) == sizeof(int64_t), "shapes are passed as they are");
    PyObject *array = type ? PyArray_NewFromDescr(&PyArray_Type, type, rank, (npy_intp *)shape,
                                                  strides, elements, NPY_ARRAY_WRITEABLE, NULL)
                           : NULL;
    if (!array)
        Py_DECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0)
        Py_CLEAR(array);
    return array;
}

static PyObject *refuse_rank(const firth_port_info *input, int rank) {
    return firth_py_refuse("input '%s' has %d axes, and Firth takes at most %d", input->name, rank,
                           FIRTH_MAX_RANK);
}

/* The capsule is left unconsumed, so its own destructor releases the tensor. */
static PyObject *view_capsule(firth_target target, PyObject *value, PyObject *capsule,
                              const firth_port_info *input, firth_data *data) {
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
    if (!managed) return NULL;
    const DLTensor *tensor = &managed->dl_tensor;
    const struct spelling *row = spelling_of_dlpack(tensor->dtype);
    if (!row) return firth_py_refuse("input '%s' has a dtype that Firth lacks", input->name);
    if (tensor->ndim > FIRTH_MAX_RANK) return refuse_rank(input, tensor->ndim);
    data->dtype = row->dtype;
    if (tensor->device.device_type != kDLCPU && tensor->device.device_type != kDLCUDAHost)
        return Py_BuildValue("OON", value, capsule,
                             firth_py_view_on_device(target, tensor, input->name, data));

    npy_intp strides[FIRTH_MAX_RANK];
    for (int axis = 0; tensor->strides && axis < tensor->ndim; axis++)
        strides[axis] = tensor->strides[axis] * row->size;
    return array_over(PyArray_DescrFromType(row->numpy), tensor->ndim, tensor->shape,
                      tensor->strides ? strides : NULL,
                      tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                      Py_NewRef(capsule));
}

/* Sets the dtype only for DLPack, where the array's own may not tell it. */
static PyObject *as_array(firth_target target, PyObject *value, const firth_port_info *input,
                          firth_data *data) {
    if (PyArray_CheckExact(value)) return Py_NewRef(value);
    if (PyArray_Check(value))
        return firth_py_call("firth._arrays", "unmasked", Py_BuildValue("Oy", value, input->name));
    if (!PyObject_HasAttrString(value, "__dlpack__"))
        return firth_py_call("firth._arrays", "convert",
                             Py_BuildValue("Oyi", value, input->name, input->dtype));
    PyObject *capsule =
        firth_py_call("firth._arrays", "export", Py_BuildValue("Oy", value, input->name));
    PyObject *array = capsule ? view_capsule(target, value, capsule, input, data) : NULL;
    Py_XDECREF(capsule);
    return array;
}

static PyObject *make_dense(PyArrayObject *array, const firth_port_info *input, firth_dtype dtype) {
    if (!dtype)
        return firth_py_refuse("input '%s' has the dtype %S, which Firth lacks", input->name,
                               PyArray_DESCR(array));
    if (PyArray_NDIM(array) > FIRTH_MAX_RANK) return refuse_rank(input, PyArray_NDIM(array));
    if (input->is_written && !PyArray_ISWRITEABLE(array))
        return firth_py_refuse("input '%s' is read-only, and the function writes it", input->name);
    if (PyArray_ISCARRAY_RO(array)) return Py_NewRef(array);
    PyArray_Descr *native = PyArray_DescrNewByteorder(PyArray_DESCR(array), NPY_NATIVE);
    int needs = input->is_written ? NPY_ARRAY_INOUT_ARRAY2 : NPY_ARRAY_IN_ARRAY;
    return native ? PyArray_FromArray(array, native, needs) : NULL;
}

PyObject *firth_py_view_for(firth_target target, PyObject *value, const firth_port_info *input,
                            firth_data *data) {
    *data = (firth_data){0};
    PyObject *view = as_array(target, value, input, data);
    if (!view || data->device) return view;
    PyArrayObject *array = (PyArrayObject *)view;
    firth_dtype dtype = data->dtype ? data->dtype : dtype_of_array(array);
    PyArrayObject *dense = (PyArrayObject *)make_dense(array, input, dtype);
    Py_DECREF(array);
    if (!dense) return NULL;
    *data = (firth_data){dtype, PyArray_NDIM(dense), .elements = PyArray_DATA(dense)};
    for (int axis = 0; axis < data->rank; axis++)
        data->shape[axis] = PyArray_DIM(dense, axis);
    return (PyObject *)dense;
}

PyArrayObject *firth_py_view(PyObject *value, const firth_port_info *input, firth_data *data) {
    return (PyArrayObject *)firth_py_view_for(FIRTH_TARGET_CPU, value, input, data);
}

/* No module of the package has an allocator, so the address is all that must be kept. */
static void free_elements(PyObject *capsule) {
    firth_free_data(
        &(firth_data){.elements = PyCapsule_GetPointer(capsule, NULL), .is_allocated = true});
}

PyObject *firth_py_adopt(firth_data *result) {
    if (result->device) return firth_py_adopt_on_device(result);
    PyObject *owner = PyCapsule_New(result->elements, NULL, free_elements);
    if (!owner) {
        firth_free_data(result);
        return NULL;
    }
    result->is_allocated = false;
    return array_over(numpy_type_of(result->dtype), result->rank, result->shape, NULL,
                      result->elements, owner);
}

static PyObject *fetch(const firth_data *data) {
    firth_data copy = {0};
    firth_error error;
    firth_status status = firth_transfer_data(data, &copy, &error);
    return status == FIRTH_OK ? firth_py_adopt(&copy) : firth_py_raise(status, &error);
}

PyObject *firth_py_copy(const firth_data *data) {
    if (data->device) return fetch(data);
    PyArray_Descr *type = numpy_type_of(data->dtype);
    PyArrayObject *array =
        type ? (PyArrayObject *)PyArray_Empty(data->rank, (const npy_intp *)data->shape, type, 0)
             : NULL;
    if (array && PyArray_NBYTES(array))
        memcpy(PyArray_DATA(array), data->elements, (size_t)PyArray_NBYTES(array));
    return (PyObject *)array;
}
