/* Bundle adjustment: the weighted squared error of points as cameras see them. A camera is a
 * rotation vector, a centre, a focal length, a principal point and two radial distortions. */
#include <math.h>

static void rotate(const double axis[3], const double p[3], double turned[3]) {
    double angle = sqrt(axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2]);
    double unit[3] = {axis[0] / angle, axis[1] / angle, axis[2] / angle};
    double along = unit[0] * p[0] + unit[1] * p[1] + unit[2] * p[2];
    double cosine = cos(angle), sine = sin(angle);
    for (int a = 0; a < 3; a++) {
        double across = unit[(a + 1) % 3] * p[(a + 2) % 3] - unit[(a + 2) % 3] * p[(a + 1) % 3];
        turned[a] = p[a] * cosine + across * sine + unit[a] * along * (1 - cosine);
    }
}

double bundle(int camera_count, int point_count, int n, const double cameras[camera_count][11],
              const double points[point_count][3], const double weights[n], const int camera_of[n],
              const int point_of[n], const double seen[n][2]) {
    double total = 0;
    for (int i = 0; i < n; i++) {
        const double *camera = cameras[camera_of[i]];
        double offset[3], p[3];
        for (int a = 0; a < 3; a++)
            offset[a] = points[point_of[i]][a] - camera[3 + a];
        rotate(camera, offset, p);
        double x = p[0] / p[2], y = p[1] / p[2], r2 = x * x + y * y;
        double scale = camera[6] * (1 + r2 * (camera[9] + r2 * camera[10]));
        double dx = weights[i] * (x * scale + camera[7] - seen[i][0]);
        double dy = weights[i] * (y * scale + camera[8] - seen[i][1]);
        double slack = 1 - weights[i] * weights[i];
        total += dx * dx + dy * dy + slack * slack;
    }
    return total;
}
