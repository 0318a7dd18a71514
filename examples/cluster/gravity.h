#ifndef GRAVITY_H
#define GRAVITY_H

/* The acceleration of each of n stars towards all the others. */
void attract(int n, const double *mass, const double *x, const double *y, double *ax, double *ay);

#endif
