/* How a fold's table is dealt out to threads. A long fold is cut into parts that are folded again,
 * which fills the device and keeps rounding errors small. */
#include "base/hardware.h"
#include "engine/plan/fold/fold.h"

/* The most elements that one accumulator takes in turn. */
enum { MAX_SERIAL = 1024 };
/* Rows and columns up to these lengths are not cut, so that other work can share the kernel. */
enum { MAX_WHOLE_ROW = 1 << 14, MAX_WHOLE_COLUMN = 512 };
/* A part has at least so many turns: enough to overlap their loads, or to pay for a tile's join. */
enum { LEAST_TURNS = 8, LEAST_TILED_TURNS = 32 };
/* A GPU's usual group, and the elements and bytes of state that a thread keeps in registers. */
enum { GROUP_THREADS = 256, HELD_ELEMENTS = 32, HELD_STATE_BYTES = 128 };
/* The longest run that a CPU's thread reads, and the state that stays in its first cache. */
enum { CPU_RUN = 1024, CPU_STATE_BYTES = 16 << 10 };

static int load_width(const mr_target *target, node *value)
{
    return hardware_of(target)->vectorises_loops ? 16
                                                 : (int)MIN(16 / layout_element_size(value), 8);
}

static int64_t groups_to_fill(const mr_target *target)
{
    return threads_to_fill(target) / GROUP_THREADS;
}

/* How long a part of `length` should be, if `lines` of them are folded by `step` at a time. */
static int64_t choose_span(const mr_target *target, int64_t lines, int64_t length, int64_t step,
                           bool is_tiled)
{
    const int64_t turns = divide_up(length, step);
    const int64_t wave = groups_to_fill(target);
    int64_t parts = MAX(divide_up(turns, MAX_SERIAL), 1);
    if (!hardware_of(target)->is_serial) {
        /* Enough groups to fill the device. While parts stay long, enough to fill it four times,
         * so that a last wave that is only half full costs little. */
        parts = MAX(parts, MIN(divide_up(wave, lines),
                               turns / (is_tiled ? LEAST_TILED_TURNS : LEAST_TURNS)));
        /* The groups of a tiled fold end together, so a few too many would be a wave by themselves.
         */
        const int64_t many = is_tiled ? 4 * wave / lines : divide_up(4 * wave, lines);
        parts = MAX(parts, MIN(many, turns / FOLD_LONG_PART));
    }
    return parts == 1 ? length : divide_up(turns, parts) * step;
}

/* How many threads of a GPU share a row, if each load takes `width` elements. */
static int team_size(const mr_target *target, node *table, int width)
{
    const int64_t rows = table->shape.extent[0];
    const int64_t columns = table->shape.extent[1];
    const int64_t loads = divide_up(columns, width);
    /* With few elements to a thread, one row's arithmetic overlaps the loads of others best. */
    const int elements = MAX(32 / (int)layout_element_size(table), 8);
    const int64_t wanted = divide_up(loads, MAX(elements / width, 2));
    const int64_t to_fill = divide_up(threads_to_fill(target), rows);
    const int usual = power_of_two(MAX(MIN(MIN(loads, 32), to_fill), wanted),
                                   MIN(target->max_threads, GROUP_THREADS));
    /* A long row gets more, so that it stays in their registers, or else in the cache. */
    const bool stays_whole = columns <= MAX_WHOLE_ROW ||
                             (columns <= 4 * MAX_WHOLE_ROW && rows >= groups_to_fill(target));
    const int most = target->warp && stays_whole ? MIN(target->max_threads, 1024) : 1;
    return MAX(usual, power_of_two(divide_up(columns, HELD_ELEMENTS), most));
}

fold_layout fold_layout_rows(const mr_target *target, node *table)
{
    const int64_t rows = table->shape.extent[0];
    const int64_t columns = table->shape.extent[1];
    fold_layout self = {.team = 1, .rows = 1, .lanes = load_width(target, table)};
    while (self.lanes > columns ||
           (hardware_of(target)->aligns_vectors && rows > 1 && columns % self.lanes))
        self.lanes /= 2;
    if (!hardware_of(target)->is_serial)
        self.team = team_size(target, table, self.lanes);
    self.span = columns <= MAX_WHOLE_ROW
                    ? columns
                    : choose_span(target, rows, columns, (int64_t)self.team * self.lanes, false);
    return self;
}

fold_layout fold_layout_columns(const mr_target *target, const node *fold, node *table)
{
    const int64_t width = table->shape.extent[2];
    const int bytes = fold_state_bytes(fold, 0);
    fold_layout self = {.rows = 1, .lanes = 1, .strips = 1, .unroll = bytes > 32 ? 4 : 8};
    if (!hardware_of(target)->needs_many_threads || node_count(table) > threads_to_fill(target))
        self.lanes = load_width(target, table);
    /* A GPU's thread keeps its state in registers, and its loads aligned. */
    while (self.lanes > 1 &&
           (self.lanes > width || (hardware_of(target)->aligns_vectors &&
                                   (width % self.lanes || self.lanes * bytes > HELD_STATE_BYTES))))
        self.lanes /= 2;
    /* A CPU's thread reads long runs, and keeps their state in its first cache. */
    if (hardware_of(target)->is_serial)
        self.strips = (int)divide_up(MIN(width, MIN(CPU_RUN, CPU_STATE_BYTES / bytes)), self.lanes);
    return fold_layout_spread(target, table, self);
}

/* How many threads of a GPU share a strip, for a fold that waits for memory. */
static int team_for_loads(const mr_target *target, node *table, int64_t strips, int threads,
                          int lanes)
{
    const int64_t enough = threads_to_fill(target);
    const int64_t width = table->shape.extent[2];
    const int64_t row_bytes = width * (int64_t)layout_element_size(table);
    /* Threads go down as well where there are too few columns, or too few to fill a cache line. */
    if (strips >= enough && row_bytes >= 32)
        return 1;
    /* Long rows that start off the cache lines' grid waste less of them when read in longer runs.
     */
    const bool is_odd = row_bytes % 64 && row_bytes > 8192 && node_count(table) > 32 * enough;
    const int run = power_of_two(width / lanes, is_odd ? threads : MIN(threads, 32));
    return power_of_two(divide_up(table->shape.extent[1], 4), threads / run);
}

/* Joining the totals of whole blocks is dear, so only long folds that leave the device idle do. */
static int team_for_pairs(const mr_target *target, int64_t height, int64_t strips, int threads)
{
    const int64_t wanted =
        MIN(divide_up(threads_to_fill(target) / 2, strips), height / FOLD_LONG_PART);
    return power_of_two(wanted, MAX(threads / 32, 1));
}

fold_layout fold_layout_spread(const mr_target *target, node *table, fold_layout block)
{
    fold_layout self = block;
    const int64_t height = table->shape.extent[1];
    const int64_t wide = divide_up(table->shape.extent[2], (int64_t)self.strips * self.lanes);
    /* Blocks that are near each other in both directions load the same operands. */
    const int most = hardware_of(target)->is_serial ? 4 : 32;
    self.panel = self.rows > 1 ? divide_up(wide, divide_up(wide, most)) : wide;
    self.strip_count =
        divide_up(table->shape.extent[0], self.rows) * divide_up(wide, self.panel) * self.panel;

    const int threads = threads_in_group(target, GROUP_THREADS);
    self.team = self.is_tiled
                    ? team_for_pairs(target, height, self.strip_count, threads)
                    : team_for_loads(target, table, self.strip_count, threads, self.lanes);
    self.across = power_of_two(self.strip_count, threads / self.team);
    /* A narrow table is read as one run, with no thread beyond its edge. */
    if (2 * self.strip_count <= threads) {
        self.across = (int)self.strip_count;
        self.team = (int)MIN(threads / self.across,
                             power_of_two(divide_up(height, self.is_tiled ? 16 : 4), threads));
    }
    const int64_t tiles = divide_up(self.strip_count, self.across);
    const bool stays_whole = height <= MAX_WHOLE_COLUMN && tiles >= 2 * target->compute_units;
    self.span = stays_whole ? height : choose_span(target, tiles, height, self.team, self.is_tiled);
    /* Parts cost a second kernel, so short columns rather get more threads. */
    if (self.span < height && height <= MAX_WHOLE_COLUMN && !self.is_tiled &&
        hardware_of(target)->needs_many_threads) {
        self.team = power_of_two(divide_up(height, 8), MAX(threads / 8, 1));
        self.across = power_of_two(self.strip_count, threads / self.team);
        self.span = height;
    }
    return self;
}
