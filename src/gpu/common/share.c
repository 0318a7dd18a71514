/* The caller's arrays. Ranges that overlap form one stretch, which has one block on the device.
 *
 * Where the device writes only some elements, the others may belong to other threads, or be
 * read-only. The host then keeps what it uploaded, and stores the elements that differ from that.
 */
#include "gpu/common/state.h"

static int firth_gpu_add_range(firth_gpu_run *run, firth_gpu_range range) {
    if (!FIRTH_GPU_FIT(run->ranges, run->ranges.count + 1)) return 0;
    firth_gpu_range *ranges = run->ranges.items;
    int at = run->ranges.count++;
    for (; at > run->uploaded && (firth_gpu_bits)ranges[at - 1].host > (firth_gpu_bits)range.host;
         at--)
        ranges[at] = ranges[at - 1];
    ranges[at] = range;
    return 1;
}

static int firth_gpu_place_array(firth_gpu_run *run, const void *array, firth_gpu_range range) {
    if (!FIRTH_GPU_FIT(run->addresses, range.number + 1)) return 0;
    char **address = &run->addresses.items[range.number];
    *address = (char *)array;
    if (!array) return 1;
    firth_gpu_place place;
    if (!firth_gpu_locate(run, range.bytes ? range.host : (const char *)array, &place)) return 0;
    if (place.side != FIRTH_GPU_ON_HOST) return 1;
    if (range.bytes) return firth_gpu_add_range(run, range);
    *address = firth_gpu_take(run, 0, 0);
    return *address != 0;
}

FIRTH_GPU_OWN void firth_gpu_share(firth_gpu_run *run, int number, const void *array,
                                   long long first, long long end, int element_bytes, int use) {
    if (!firth_gpu_is_sound(run)) return;
    firth_gpu_range range = {
        firth_gpu_offset(array, first),        0,   0, first, end > first ? end - first : 0, number,
        element_bytes > 0 ? element_bytes : 1, use, 0};
    run->is_sound = firth_gpu_place_array(run, array, range);
}

static int firth_gpu_is_written_in_part(const firth_gpu_range *range) {
    return (range->use & (FIRTH_GPU_WRITES | FIRTH_GPU_FILLS)) == FIRTH_GPU_WRITES;
}

static long long firth_gpu_distance(const firth_gpu_range *from, const firth_gpu_range *to) {
    return (long long)((firth_gpu_bits)to->host - (firth_gpu_bits)from->host);
}

static long long firth_gpu_stretch_bytes(const firth_gpu_range *stretch) {
    long long bytes = 0;
    for (int i = 0; i < stretch->leads; i++) {
        long long end = firth_gpu_distance(stretch, &stretch[i]) + stretch[i].bytes;
        if (end > bytes) bytes = end;
    }
    return bytes;
}

/* The widest elements start at a multiple of 16, wherever the host has them. So the device sees the
 * same addresses in each call, and a library of products makes the same choices. */
static int firth_gpu_house(firth_gpu_run *run, firth_gpu_range *stretch) {
    const firth_gpu_range *widest = stretch;
    int needs_before = 0;
    for (int i = 0; i < stretch->leads; i++) {
        if (stretch[i].element_bytes > widest->element_bytes) widest = &stretch[i];
        needs_before |= firth_gpu_is_written_in_part(&stretch[i]);
    }
    long long bytes = firth_gpu_stretch_bytes(stretch);
    long long margin = (16 - firth_gpu_distance(stretch, widest) % 16) % 16;
    char *device = firth_gpu_take(run, margin + bytes, 0), *before = 0;
    if (!device || (needs_before && !(before = firth_gpu_take(run, bytes, 1)))) return 0;
    for (int i = 0; i < stretch->leads; i++) {
        long long at = firth_gpu_distance(stretch, &stretch[i]);
        stretch[i].device = device + margin + at;
        stretch[i].before = before ? before + at : 0;
        run->addresses.items[stretch[i].number] =
            firth_gpu_offset(stretch[i].device, -stretch[i].first);
    }
    return 1;
}

static int firth_gpu_send_stretch(firth_gpu_run *run, const firth_gpu_range *stretch) {
    long long bytes = firth_gpu_stretch_bytes(stretch);
    if (stretch->before) __builtin_memcpy(stretch->before, stretch->host, (firth_gpu_size)bytes);
    return firth_gpu_move(run, stretch->device, stretch->before ? stretch->before : stretch->host,
                          bytes);
}

FIRTH_GPU_OWN void firth_gpu_upload(firth_gpu_run *run) {
    while (firth_gpu_is_sound(run) && run->uploaded < run->ranges.count) {
        firth_gpu_range *stretch = &run->ranges.items[run->uploaded];
        int is_read = 0;
        do {
            is_read |= (stretch[stretch->leads].use & FIRTH_GPU_READS) != 0;
            stretch->leads++;
        } while (++run->uploaded < run->ranges.count &&
                 firth_gpu_distance(stretch, &stretch[stretch->leads]) <
                     firth_gpu_stretch_bytes(stretch));
        run->is_sound = firth_gpu_house(run, stretch) &&
                        (!(is_read || stretch->before) || firth_gpu_send_stretch(run, stretch));
    }
}

FIRTH_GPU_OWN void *firth_gpu_address(firth_gpu_run *run, int number) {
    return firth_gpu_is_sound(run) ? run->addresses.items[number] : 0;
}

FIRTH_GPU_OWN void firth_gpu_to_host(firth_gpu_run *run) {
    if (!firth_gpu_is_sound(run) || !run->is_host_behind) return;
    for (int i = 0; i < run->uploaded && run->is_sound; i++) {
        const firth_gpu_range *range = &run->ranges.items[i];
        if (range->use & FIRTH_GPU_FILLS)
            run->is_sound = firth_gpu_move(run, range->host, range->device, range->bytes);
        else if (range->use & FIRTH_GPU_WRITES)
            run->is_sound = firth_gpu_move_changes(run, range);
    }
    run->is_sound = run->is_sound && firth_gpu_finish(run);
    run->is_host_behind = 0;
}

FIRTH_GPU_OWN void firth_gpu_to_device(firth_gpu_run *run) {
    for (int i = 0; firth_gpu_is_sound(run) && i < run->uploaded; i += run->ranges.items[i].leads)
        run->is_sound = firth_gpu_send_stretch(run, &run->ranges.items[i]);
}

FIRTH_GPU_OWN void firth_gpu_require_host(firth_gpu_run *run, const void *array, const char *name) {
    if (!firth_gpu_is_sound(run)) return;
    long long side = run->device->does.locate(array).side;
    if (side == FIRTH_GPU_ON_BOTH)
        run->is_sound = run->device->does.wait(run->streams[0].handle);
    else if (side != FIRTH_GPU_ON_HOST)
        run->is_sound = firth_gpu_fail(
            FIRTH_GPU_UNABLE, "%s is on the device, but code that stays on the host uses it", name);
}
