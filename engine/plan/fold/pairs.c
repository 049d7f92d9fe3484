/* Tiles a fold over pairs as a product is tiled.
 *
 * Such a fold waits for arithmetic, not memory. So a thread takes a block of results, rows by
 * lanes, and goes along the folded axes by itself. What it loads for a row then serves every lane,
 * and the other way round, and what does not change along the fold stays in registers. */
#include "engine/plan/fold/pairs.h"

#include "base/hardware.h"

/* Untiled, a pair takes about so many instructions for each node, with its loads and indices, and
 * never fewer than for so many nodes. */
enum { NODE_WORK = 3, LEAST_NODES = 8 };
/* What a thread of a GPU may hold in registers: the state of its block, and its lanes' operands. */
enum { MAX_STATE_BYTES = 128, MAX_HELD = 64 };
/* The most nodes in one turn of the loop, since compiling takes longer than they grow. */
enum { MAX_UNROLLED = 2048 };
/* Copying an operand costs nothing beside using each of its elements this often. */
enum { FREE_COPY_REUSE = 256 };

/* The axes of the fold, as masks. */
typedef struct {
    unsigned rows, lanes, folded;
} roles;

typedef struct {
    mr_unit *unit;
    const double *reuse;
    const rewrite *copying;
    GHashTable *own; /* the nodes that the fold uses in place of the originals */
} tiler;

static const pairs_read *read_at(const pairs_survey *survey, guint place)
{
    return &g_array_index(survey->reads, pairs_read, place);
}

static int64_t extent_of(mr_shape shape, unsigned axes)
{
    int64_t extent = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        extent *= axes >> axis & 1 ? shape.extent[axis] : 1;
    return extent;
}

/* The axes among `among` that every operand treats as it does `axis`, such as an image's two. Gives
 * none if no operand is broadcast along them. */
static unsigned axes_like(const pairs_survey *survey, unsigned among, int axis)
{
    bool is_broadcast = false;
    for (guint place = 0; place < survey->reads->len; place++) {
        const unsigned uses = read_at(survey, place)->uses;
        among &= uses >> axis & 1 ? uses : ~uses;
        is_broadcast |= uses && !(uses >> axis & 1);
    }
    return is_broadcast && among >> axis & 1 ? among : 0;
}

/* The last such axes that are `long_enough`, or else the longest. */
static unsigned choose_axes(const pairs_survey *survey, mr_shape shape, unsigned among,
                            int64_t long_enough)
{
    unsigned best = 0;
    for (int axis = shape.rank - 1; axis >= 0 && extent_of(shape, best) < long_enough; axis--) {
        const unsigned axes = axes_like(survey, among, axis);
        if (extent_of(shape, axes) > extent_of(shape, best))
            best = axes;
    }
    return best;
}

static roles choose_roles(const pairs_survey *survey, const node *fold)
{
    const mr_shape shape = fold->operands[0]->shape;
    const unsigned folded = fold->task->fold.axes;
    const unsigned kept = ~folded & ((1U << shape.rank) - 1);
    roles self = {.lanes = choose_axes(survey, shape, kept, 64), .folded = folded};
    /* With too few results, as in a total, one side of the pairs is left for a second fold. */
    const unsigned side = choose_axes(survey, shape, folded, INT64_MAX);
    if (extent_of(shape, self.lanes) < 16 && extent_of(shape, side) >= 16 &&
        extent_of(shape, folded & ~side) >= PAIRS_MIN_REUSE)
        self = (roles){.lanes = side, .folded = folded & ~side};
    self.rows = choose_axes(survey, shape, kept & ~self.lanes, INT64_MAX);
    return self;
}

static fold_layout choose_tile(const mr_target *target, const pairs_survey *survey,
                               const node *fold, roles axes)
{
    const mr_shape shape = fold->operands[0]->shape;
    const int64_t height = extent_of(shape, axes.rows);
    const int64_t results = extent_of(shape, ~axes.folded);
    const int64_t width = extent_of(shape, axes.lanes);
    int held = 0;
    for (guint place = 0; place < survey->reads->len; place++) {
        const unsigned uses = read_at(survey, place)->uses;
        held += uses & axes.lanes && !(uses & axes.folded);
    }
    /* On a GPU, blocks are no larger than leaves a quarter of its threads a long fold each. */
    const int64_t pieces = results * MAX(extent_of(shape, axes.folded) / FOLD_LONG_PART, 1);
    int64_t cells =
        (hardware_of(target)->is_serial ? 4 : 1) * MAX_STATE_BYTES / fold_state_bytes(fold, 0);
    cells = MIN(cells, MAX_UNROLLED / MAX(survey->size, 1));
    if (!hardware_of(target)->is_serial)
        cells = MIN(cells, pieces / (threads_to_fill(target) / 4));

    fold_layout tile = {
        .is_tiled = true, .strips = 1, .lanes = hardware_of(target)->vectorises_loops ? 16 : 4};
    const int least_rows = height <= 4 ? (int)height : 1;
    while (tile.lanes > width ||
           (hardware_of(target)->keeps_registers && tile.lanes > 1 &&
            (tile.lanes * least_rows > cells || tile.lanes * held > MAX_HELD)))
        tile.lanes /= 2;
    tile.rows =
        (int)CLAMP(cells / tile.lanes, 1, MIN(height, hardware_of(target)->is_serial ? 4 : 8));
    /* A block may overlap its neighbour, but not reach into another batch. */
    while (height * width < results && height % tile.rows)
        tile.rows--;
    tile.unroll =
        (int)CLAMP(MAX_UNROLLED / 2 / (tile.rows * tile.lanes * MAX(survey->size, 1)), 1, 4);
    return tile;
}

/* The operand, in memory in which the axes that follow `along` are the fastest. */
static node *packed(mr_unit *unit, const pairs_read *read, node *value, unsigned along)
{
    const mr_shape shape = value->shape;
    unsigned following = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        following |= (unsigned)((read->axis_uses[axis] & along) != 0) << axis;
    if (!following || following >> mr_fastest_axis(unit, value) & 1)
        return value;
    fold_order order = {0};
    fold_order_add(&order, shape, ~following, 0);
    fold_order_add(&order, shape, following, 2);
    int back[MR_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        back[order.axes[axis]] = axis;
    return mr_transpose(unit, copy_new(unit, mr_transpose(unit, value, order.axes), NULL), back);
}

/* Operands that are loaded in every turn must load as vectors. */
static void pack_operands(tiler *self, const pairs_survey *survey, mr_shape shape, roles axes)
{
    const bool packs_rows = hardware_of(&self->unit->lowering->traits->target)->coalesces &&
                            extent_of(shape, axes.lanes) >= FREE_COPY_REUSE &&
                            extent_of(shape, axes.rows) >= PAIRS_MIN_REUSE;
    for (guint place = 0; place < survey->reads->len; place++) {
        const pairs_read *read = read_at(survey, place);
        node *value = rewrite_find(self->copying, read->value);
        const unsigned along = read->uses & axes.lanes ? axes.lanes : packs_rows ? axes.rows : 0;
        if (!g_hash_table_contains(self->own, read->value) && read->uses & axes.folded)
            g_hash_table_insert(self->own, read->value, packed(self->unit, read, value, along));
    }
}

static node *own_copy(tiler *self, const node *original);

static void nest(tiler *self, const node *fold, int port)
{
    int place = 0, first = 0;
    while (first + fold_folding(fold, place)->count <= port)
        first += fold_folding(fold, place++)->count;
    const mr_folding *folding = fold_folding(fold, place);
    node *values[] = {own_copy(self, fold->operands[first]),
                      own_copy(self, fold->operands[first + folding->count - 1])};
    self->unit->instance = fold->results[port]->unit;
    if (!mr_failed(self->unit))
        fold_write_out(self->unit, folding, fold->task->fold.axes, values);
    for (int scalar = 0; scalar < folding->count; scalar++)
        g_hash_table_insert(self->own, fold->results[first + scalar], values[scalar]);
}

/* The fold gets the pairs' nodes to itself, so that no other user can have them stored. */
static node *own_copy(tiler *self, const node *original)
{
    if (g_hash_table_contains(self->own, original))
        return g_hash_table_lookup(self->own, original);
    if (!pairs_include(self->reuse, original))
        return rewrite_find(self->copying, original);
    if (original->kind == NODE_RESULT) {
        nest(self, original->operands[0], original->port);
    } else {
        node *copy = node_clone(self->unit->graph, original);
        for (int place = 0; place < copy->operand_count; place++)
            copy->operands[place] = own_copy(self, original->operands[place]);
        g_hash_table_insert(self->own, (void *)original, copy);
    }
    return g_hash_table_lookup(self->own, original);
}

static void tile_fold(tiler *self, const pairs_survey *survey, const node *fold, node **results)
{
    mr_unit *unit = self->unit;
    const mr_target *target = &unit->lowering->traits->target;
    const mr_shape shape = fold->operands[0]->shape;
    const roles axes = choose_roles(survey, fold);
    /* Tiling may take another launch, to pack an operand or to fold parts. */
    const double work = (double)mr_shape_count(shape) * NODE_WORK * MAX(survey->size, LEAST_NODES);
    if (extent_of(shape, axes.lanes) < 2 || extent_of(shape, axes.folded) <= FOLD_MAX_WRITTEN_OUT ||
        clocks_to_compute(target, work) < clocks_to_launch(target))
        return;
    unit->instance = fold->unit;
    unit->gate = rewrite_find(self->copying, fold->gate);
    pack_operands(self, survey, shape, axes);
    const GPtrArray *nodes = unit->graph->nodes;
    const guint first_own = nodes->len;
    for (int place = 0; place < fold->operand_count && !mr_failed(unit); place++)
        results[place] = own_copy(self, fold->operands[place]);
    for (guint id = first_own; id < nodes->len; id++)
        ((node *)nodes->pdata[id])->is_never_stored = true;

    fold_order order = {.extents = {1, 1, 1}};
    fold_order_add(&order, shape, ~(axes.rows | axes.folded | axes.lanes), 0);
    fold_order_add(&order, shape, axes.rows, 0);
    fold_order_add(&order, shape, axes.folded, 1);
    fold_order_add(&order, shape, axes.lanes, 2);
    const fold_layout tile = choose_tile(target, survey, fold, axes);
    fold_lower_in_order(unit, fold, &order, &tile, results);
}

GPtrArray *folds_tile_pairs(mr_unit *unit, const graph *from, const GPtrArray *roots)
{
    g_autoptr(GPtrArray) order = graph_order(from, roots);
    g_autofree double *reuse = pairs_measure_reuse(&unit->lowering->traits->target, from, order);
    g_auto(rewrite) copying = rewrite_begin(from, unit->graph);
    for (guint place = 0; place < order->len && !mr_failed(unit); place++) {
        const node *original = order->pdata[place];
        rewrite_copy(&copying, original);
        if (original->kind != NODE_FOLD || original->task->fold.layout.span)
            continue;
        g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
        g_autofree node **results = g_new0(node *, original->result_count);
        pairs_survey survey;
        if (pairs_survey_fold(reuse, original, &survey))
            tile_fold(&(tiler){unit, reuse, &copying, own}, &survey, original, results);
        g_array_unref(survey.reads);
        for (int port = 0; port < original->result_count && results[port]; port++)
            copying.copies[original->results[port]->id] = results[port];
    }
    return rewrite_roots(&copying, roots);
}
