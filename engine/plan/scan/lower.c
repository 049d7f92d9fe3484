/* Lowers a scan to kernels. Where one cannot do a whole line, it first finds the totals of the
 * line's parts, and scans those. */
#include "base/hardware.h"
#include "engine/graph/filter.h"
#include "engine/plan/common/operations.h"
#include "engine/plan/scan/scan.h"

#include "kernels/scan_filter.h"
#include "kernels/scan_items.h"
#include "kernels/scan_serial.h"
#include "kernels/scan_steps.h"
#include "kernels/scan_tiles.h"

/* OpenCL promises 64 KiB of constants. */
enum { MAX_TABLE_BYTES = 56 << 10 };

typedef struct {
    mr_unit *unit;
    const node *scan;
    const scan_info *info;
    int count; /* of values */
} scanner;

/* One array for each value. */
typedef struct {
    node *of[2];
} arrays;

static const char *name_for(const scanner *self, const char *name, int place)
{
    return place ? mr_format(self->unit, "%s2", name) : name;
}

/* Known numbers go into the source, where most become parts of instructions. */
static void add_table(const scanner *self, mr_kernel *kernel)
{
    node *table = scan_table(self->scan);
    const filter_layout layout = filter_layout_of(scan_order(self->info));
    mr_kernel_define(kernel, "SECTION", self->info->section_order);
    mr_kernel_define(kernel, "RESPONSE", layout.response);
    mr_kernel_define(kernel, "INTAKES", layout.intakes);
    mr_kernel_define(kernel, "OUTLETS", layout.outlets);
    mr_kernel_define(kernel, "RESIDUALS", layout.residuals);
    mr_kernel_define(kernel, "POWERS", layout.powers);
    const mr_target *target = &self->unit->lowering->traits->target;
    if (hardware_of(target)->vectorises_loops && !mr_type_is_complex(self->scan->operands[0]->type))
        mr_kernel_define_text(kernel, "LANES",
                              table->type == MR_F64 && target->has_f64 ? "double8" : "float8");
    if (table->kind != NODE_CONSTANT || node_bytes(table) > MAX_TABLE_BYTES) {
        mr_kernel_load(kernel, "table", table);
        mr_kernel_define_text(kernel, "TABLE", "load_table");
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "#define TABLE(place) table[place]\nMR_TABLE %s table[] = {",
                    mr_type_name(table->type));
    for (int64_t place = 0; place < node_count(table); place++) {
        g_autofree char *number = literal_text(&table->constant->array, place);
        g_string_append_printf(text, "%s,%c", number, place % 8 == 7 ? '\n' : ' ');
    }
    mr_kernel_include(kernel, g_string_append(text, "};")->str);
}

static void add_meaning(const scanner *self, mr_kernel *kernel, const scan_layout *layout)
{
    const bool is_filter = scan_is_filter(self->info), is_pair = self->count > 1;
    mr_kernel_define(kernel, "IS_FILTER", is_filter);
    mr_kernel_define(kernel, "SAMPLES", is_filter && layout->level == 0);
    mr_kernel_define(kernel, "ORDER", scan_order(self->info));
    mr_kernel_define(kernel, "PAIR", is_pair);
    if (is_pair) {
        g_autoptr(GString) members = g_string_new(NULL);
        state_members(2, self->scan->operands, (const char *[]){"first[1]", "second"}, members);
        mr_kernel_define_text(kernel, "PAIR_MEMBERS", members->str);
    }
    for (int place = 0; place < self->count; place++) {
        g_autofree char *identity = folding_identity(is_filter ? MR_FOLD_SUM : &self->info->folding,
                                                     place, self->scan->operands[place]->type);
        mr_kernel_define_text(kernel, name_for(self, "IDENTITY", place), identity);
    }
    if (is_filter) {
        add_table(self, kernel);
        return;
    }
    mr_kernel_include(kernel,
                      mr_format(self->unit,
                                "MR_FUNCTION void merge(in_type *mr_first, in_type b0%s)\n{\n"
                                "in_type a0 = *mr_first;%s\n{\n%s\n}\n*mr_first = a0;%s\n}",
                                is_pair ? ", in2_type *mr_second, in2_type b1" : "",
                                is_pair ? " in2_type a1 = *mr_second;" : "",
                                self->info->folding.merge, is_pair ? " *mr_second = a1;" : ""));
}

static mr_shape states_shape(const scanner *self, const scan_layout *layout, int64_t length)
{
    return MR_SHAPE(layout->outer, scan_order(self->info), length, layout->inner);
}

static mr_shape items_shape(const scanner *self, const scan_layout *layout)
{
    const int scalars = layout->level ? scan_order(self->info) : 1;
    return layout->inner == 1 ? MR_SHAPE(layout->outer, scalars, 1, layout->length)
                              : MR_SHAPE(layout->outer, scalars, layout->length, layout->inner);
}

static void load_all(const scanner *self, mr_kernel *kernel, const char *name, arrays values,
                     mr_shape shape, int width)
{
    for (int place = 0; values.of[0] && place < self->count; place++) {
        const char *own = name_for(self, name, place);
        mr_kernel_load(kernel, own, mr_reshape(self->unit, values.of[place], shape));
        mr_kernel_widen(kernel, own, width);
    }
}

/* States keep the digits that registers have. */
static arrays store_all(const scanner *self, mr_kernel *kernel, const char *name, bool of_states,
                        mr_shape shape, int width)
{
    arrays stored = {0};
    for (int place = 0; place < self->count; place++) {
        const char *own = name_for(self, name, place);
        const mr_type type = self->scan->operands[place]->type;
        stored.of[place] =
            mr_kernel_store(kernel, own, of_states ? register_type(type) : type, shape);
        mr_kernel_widen(kernel, own, width);
    }
    return stored;
}

static void add_board(const scanner *self, mr_kernel *kernel, const scan_layout *layout)
{
    const int64_t words = divide_up(scan_state_bytes(self->scan), 4);
    int64_t slots = 0;
    for (int64_t last = scan_parts(layout) - 1; last; last /= 32)
        slots += last + 1;
    mr_kernel_define(kernel, "WORDS", words);
    mr_kernel_define(kernel, "SLOTS", slots);
    mr_kernel_update(kernel, "board",
                     mr_broadcast(self->unit,
                                  mr_cast(self->unit, mr_literal_integer(self->unit, 0), MR_U64),
                                  MR_SHAPE(1 + layout->outer * layout->inner * slots * words)));
}

/* A kernel with its loads. `start` and `earlier` may be empty. */
static mr_kernel *launch(const scanner *self, const scan_layout *layout, bool for_totals,
                         arrays items, arrays start, arrays earlier)
{
    const bool is_serial = layout->team_level < 0;
    const int64_t parts = scan_parts(layout);
    const int64_t groups =
        is_serial ? divide_up(layout->outer * parts * divide_up(layout->inner, layout->lines),
                              layout->threads)
                  : divide_up(layout->outer * layout->inner, layout->lines) * parts;
    mr_kernel *kernel =
        mr_kernel_new(self->unit, for_totals ? "scan_totals" : "scan",
                      is_serial ? scan_serial_source : scan_tiles_source, groups, layout->threads);
    const bool is_along_length = layout->outer == 1;
    mr_kernel_vary(kernel, is_along_length ? "LENGTH SLOTS extent2 extent3 PARTS" : "OUTER PARTS");
    mr_kernel_vary(kernel, is_along_length && is_serial ? "PART" : "");
    mr_kernel_define(kernel, "PARTS", parts);
    mr_kernel_define(kernel, "OUTER", layout->outer);
    mr_kernel_define(kernel, "LENGTH", layout->length);
    mr_kernel_define(kernel, "INNER", layout->inner);
    mr_kernel_define(kernel, "PART", layout->part);
    mr_kernel_define(kernel, "LEVEL", layout->level);
    mr_kernel_define(kernel, "BLOCK_LEVEL", layout->block_level);
    mr_kernel_define(kernel, "TEAM_LEVEL", layout->team_level);
    mr_kernel_define(kernel, "LINES", layout->lines);
    mr_kernel_define(kernel, "WIDTH", layout->width);
    mr_kernel_define(kernel, "LOOKS_BACK", layout->looks_back);
    mr_kernel_define(kernel, "TOTALS", for_totals);
    mr_kernel_define(kernel, "HAS_START", start.of[0] != NULL);
    mr_kernel_define(kernel, "HAS_EARLIER", earlier.of[0] != NULL);
    mr_kernel_define(kernel, "HANDOVER", for_totals || layout->level ? 0 : self->info->handover);
    load_all(self, kernel, "in", items, items_shape(self, layout), layout->width);
    load_all(self, kernel, "start", start, states_shape(self, layout, 1), 1);
    load_all(self, kernel, "earlier", earlier, states_shape(self, layout, parts), 1);
    add_meaning(self, kernel, layout);
    mr_kernel_include(kernel, scan_items_source);
    if (scan_is_filter(self->info))
        mr_kernel_include(kernel, scan_filter_source);
    mr_kernel_include(kernel, scan_steps_source);
    if (layout->looks_back)
        add_board(self, kernel, layout);
    return kernel;
}

/* `end` gets the state that the scan hands over, unless it is NULL. */
static arrays scan_items(const scanner *self, arrays items, int64_t length, int level, arrays start,
                         arrays *end)
{
    const scan_layout layout =
        scan_lay_out(&self->unit->lowering->traits->target, self->scan, length, level);
    const int64_t parts = scan_parts(&layout);
    arrays earlier = {0};
    if (parts > 1 && !layout.looks_back) {
        mr_kernel *first = launch(self, &layout, true, items, earlier, earlier);
        const arrays totals =
            store_all(self, first, "totals", true, states_shape(self, &layout, parts), 1);
        earlier =
            scan_items(self, totals, parts, level + g_bit_nth_lsf(layout.part, -1), start, NULL);
    }
    mr_kernel *kernel = launch(self, &layout, false, items, start, earlier);
    if (end)
        *end = store_all(self, kernel, "end", true, states_shape(self, &layout, 1), 1);
    return store_all(self, kernel, "out", level > 0, items_shape(self, &layout), layout.width);
}

void lower_scan(mr_unit *unit, const node *scan, node **results)
{
    const scan_info *info = &scan->task->scan;
    const scanner self = {unit, scan, info, scan_value_count(info)};
    arrays values = {0}, start = {0}, end = {0};
    for (int place = 0; place < self.count; place++) {
        values.of[place] = scan->operands[place];
        start.of[place] = scan_start(scan, place);
    }
    values = scan_items(&self, values, scan->operands[0]->shape.extent[info->axis], 0, start,
                        info->handover ? &end : NULL);
    for (int port = 0; port < scan->result_count; port++) {
        node *result = port < self.count ? values.of[port] : end.of[port - self.count];
        results[port] = mr_reshape(unit, result, scan->results[port]->shape);
    }
}
