#pragma once

#ifdef __cplusplus
#define LANGUAGE 2
#elif __STDC_VERSION__ >= 199901L
#define LANGUAGE 1
#endif

#define NEW(pointer, count) pointer = calloc(count, sizeof *pointer)
#define ROOT(x) sqrt(x)
#define MATRIX(name, n) name[n][n]

typedef enum { LEFT, RIGHT } side;
enum colour { RED, GREEN, BLUE };

typedef struct {
    float x, y;
} float2;

double trace(int n, const double[restrict n][n]);
