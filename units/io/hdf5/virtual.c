/* Reading a virtual dataset from its sources, and tracing their gaps back to it. */
#include "units/io/flat.h"
#include "units/io/hdf5/array.h"

/* Up to this size, it is cheaper to read elements that a stride skips than to step around them. */
enum { SMALL_BYTES = 1 << 18 };

static bool visit_unmapped(const hdf5_array *self, const box *region, box_visitor visit, void *data)
{
    g_autoptr(GPtrArray) lattices = g_ptr_array_new();
    for (guint place = 0; place < self->mappings->len; place++)
        g_ptr_array_add(lattices, &g_array_index(self->mappings, mapping, place).here);
    return lattices_visit_rest(lattices, region, visit, data);
}

static bool stop(G_GNUC_UNUSED const box *found, G_GNUC_UNUSED void *data)
{
    return false;
}

bool virtual_has_holes(const hdf5_array *self)
{
    return !visit_unmapped(self, &(box){self->shape}, stop, NULL);
}

/* A mapping may reach past the end of its source. */
static bool read_region(hdf5_array *source, const box *region, const mr_array *block,
                        GError **error)
{
    const box inside = source->absence ? *region : box_overlap(region, &(box){source->shape});
    if (!source->absence && mr_shape_equal(inside.shape, region->shape))
        return array_read(source, region->origin, block, error);
    array_fill(source, region, region->origin, block);
    if (source->absence || box_is_empty(&inside))
        return true;
    mr_array part = {block->type, inside.shape};
    g_autofree void *memory = part.data = file_allocate((int64_t)mr_array_bytes(&part), error);
    if (!memory || !array_read(source, inside.origin, &part, error))
        return false;
    copy_overlap(block, region->origin, &part, inside.origin);
    return true;
}

typedef struct {
    const mapping *map;
    mr_type type;
    char *packed; /* where the next elements go */
    GError **error;
} fetching;

static bool fetch_part(const box *part, void *data);

static bool fetch_halves(const box *part, fetching *work)
{
    int axis = 0;
    while (part->shape.extent[axis] == 1)
        axis++;
    box first = *part, second = *part;
    first.shape.extent[axis] /= 2;
    second.shape.extent[axis] -= first.shape.extent[axis];
    second.origin[axis] += first.shape.extent[axis];
    return fetch_part(&first, work) && fetch_part(&second, work);
}

static bool fetch_part(const box *part, void *data)
{
    fetching *work = data;
    hdf5_array *source = work->map->source;
    const box bounds = lattice_bounds(&work->map->there, part);
    const int64_t size = (int64_t)mr_type_size(work->type), count = mr_shape_count(bounds.shape);
    const bool is_solid = mr_shape_equal(bounds.shape, part->shape);
    if (!is_solid && (count < 0 || count > MAX(SMALL_BYTES / size, mr_shape_count(source->grain))))
        return fetch_halves(part, work);
    g_autofree void *spread = is_solid ? NULL : file_allocate(count * size, work->error);
    const mr_array block = {work->type, bounds.shape, is_solid ? work->packed : spread};
    if (!block.data || !read_region(source, &bounds, &block, work->error))
        return false;
    if (!is_solid)
        lattice_gather(&work->map->there, part, work->packed, bounds.origin, &block);
    work->packed += mr_shape_count(part->shape) * size;
    return true;
}

/* Where a part starts in a block's memory, if it is unbroken there; or else NULL. */
static char *unbroken_place(const lattice *cells, const box *part, const int64_t *origin,
                            const mr_array *block)
{
    const box bounds = lattice_bounds(cells, part);
    int64_t first = 0, last = 0;
    for (int axis = 0; axis < bounds.shape.rank; axis++) {
        const int64_t start = bounds.origin[axis] - origin[axis];
        first = first * block->shape.extent[axis] + start;
        last = last * block->shape.extent[axis] + start + bounds.shape.extent[axis] - 1;
    }
    return last - first + 1 == mr_shape_count(part->shape)
               ? (char *)block->data + first * mr_type_size(block->type)
               : NULL;
}

static bool read_mapping(const mapping *map, const box *part, const int64_t *origin,
                         const mr_array *block, GError **error)
{
    char *place = unbroken_place(&map->here, part, origin, block);
    const int64_t bytes = (int64_t)mr_array_bytes(&(mr_array){block->type, part->shape});
    g_autofree char *packed = place ? NULL : file_allocate(bytes, error);
    fetching work = {map, block->type, place ? place : packed, error};
    if (!work.packed || !visit_reshaped(part, map->here.shape, map->there.shape, fetch_part, &work))
        return false;
    if (packed)
        lattice_scatter(&map->here, part, packed, origin, block);
    return true;
}

static bool read_slab(hdf5_array *self, const int64_t *origin, const mr_array *block,
                      GError **error)
{
    const box region = box_at(origin, block->shape);
    if (self->has_holes)
        array_fill(self, &region, origin, block);
    for (guint place = 0; place < self->mappings->len; place++) {
        const mapping *map = &g_array_index(self->mappings, mapping, place);
        const box part = lattice_part(&map->here, &region);
        if (!box_is_empty(&part) && !read_mapping(map, &part, origin, block, error))
            return false;
    }
    return true;
}

/* Mappings that share chunks, as a detector's modules do, take turns on a few frames at a time.
 * Each chunk is then still in the cache when the next one needs it. */
bool virtual_read(hdf5_array *self, const int64_t *origin, const mr_array *block, GError **error)
{
    enum { SLAB_BYTES = 2 << 20 };
    if (!self->splits_chunks || self->shape.rank < 2)
        return read_slab(self, origin, block, error);
    const int64_t grain = self->grain.extent[0], end = origin[0] + block->shape.extent[0];
    const int64_t frame_bytes =
        (int64_t)mr_array_bytes(&(mr_array){self->type, without_first_axis(self->shape)});
    const int64_t step = MAX(SLAB_BYTES / frame_bytes / grain, 1) * grain;
    mr_array slab = *block;
    for (box at = box_at(origin, block->shape); at.origin[0] < end;) {
        slab.shape.extent[0] = MIN(step - at.origin[0] % step, end - at.origin[0]);
        if (!read_slab(self, at.origin, &slab, error))
            return false;
        at.origin[0] += slab.shape.extent[0];
        slab.data = (char *)slab.data + mr_array_bytes(&slab);
    }
    return true;
}

typedef struct {
    const mapping *map;
    const gap_search *search;
    const char *cause; /* of the gap that is being traced */
} tracing;

static bool report(const box *gap, void *data)
{
    const tracing *work = data;
    return work->search->found(gap, work->cause, work->search->data);
}

static bool report_part(const box *part, void *data)
{
    const tracing *work = data;
    return lattice_visit(&work->map->here, part, report, data);
}

static bool trace_back(const box *gap, void *data)
{
    const mapping *map = ((tracing *)data)->map;
    const box part = lattice_part(&map->there, gap);
    return box_is_empty(&part) ||
           visit_reshaped(&part, map->there.shape, map->here.shape, report_part, data);
}

static bool found_in_source(const box *gap, const char *cause, void *data)
{
    ((tracing *)data)->cause = cause;
    return trace_back(gap, data);
}

static bool search_source(const box *part, void *data)
{
    tracing *work = data;
    hdf5_array *source = work->map->source;
    const bool is_for_filled = work->search->is_for_filled;
    const box bounds = lattice_bounds(&work->map->there, part);
    if (source->absence)
        return is_for_filled || found_in_source(&bounds, source->absence, work);
    const box whole = {source->shape}, inside = box_overlap(&bounds, &whole);
    if (!array_find_gaps(source, &inside, &(gap_search){is_for_filled, found_in_source, work}))
        return false;
    if (is_for_filled || mr_shape_equal(inside.shape, bounds.shape))
        return true;
    g_autofree char *cause = g_strdup_printf("%s in '%s' has only the shape %s", source->name,
                                             source->path, mr_shape_text(source->shape).text);
    work->cause = cause;
    lattice present = lattice_of_box(&whole);
    g_autoptr(GPtrArray) lattices = g_ptr_array_new();
    g_ptr_array_add(lattices, &present);
    return lattices_visit_rest(lattices, &bounds, trace_back, work);
}

bool virtual_find_gaps(hdf5_array *self, const box *region, const gap_search *search)
{
    for (guint place = 0; place < self->mappings->len; place++) {
        const mapping *map = &g_array_index(self->mappings, mapping, place);
        const box part = lattice_part(&map->here, region);
        if (!box_is_empty(&part) && !visit_reshaped(&part, map->here.shape, map->there.shape,
                                                    search_source, &(tracing){map, search}))
            return false;
    }
    if (!self->has_holes || self->has_fill != search->is_for_filled)
        return true;
    g_autofree char *cause =
        self == self->tree->top
            ? g_strdup("no source is mapped there")
            : g_strdup_printf("%s in '%s' maps no source there", self->name, self->path);
    return visit_unmapped(self, region, report, &(tracing){NULL, search, cause});
}
