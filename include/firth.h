/* Firth's C API. */
#ifndef FIRTH_H
#define FIRTH_H

/* The element types of tensors, numbered as in ONNX. */
typedef enum firth_dtype {
    FIRTH_FLOAT32 = 1,
    FIRTH_UINT8 = 2,
    FIRTH_INT8 = 3,
    FIRTH_UINT16 = 4,
    FIRTH_INT16 = 5,
    FIRTH_INT32 = 6,
    FIRTH_INT64 = 7,
    FIRTH_BOOLEAN = 9,
    FIRTH_FLOAT16 = 10,
    FIRTH_FLOAT64 = 11,
    FIRTH_UINT32 = 12,
    FIRTH_UINT64 = 13,
    FIRTH_BFLOAT16 = 16,
} firth_dtype;

#endif
