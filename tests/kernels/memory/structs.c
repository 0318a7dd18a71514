// check: n=0, n=1, n=5, n=203
// explain: threaded
struct particle {
    float position, velocity;
    int moves;
};

void advance(int n, float dt, struct particle p[n]) {
    for (int i = 0; i < n; i++) {
        p[i].position += dt * p[i].velocity;
        p[i].moves++;
    }
}
