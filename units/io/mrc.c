/* MRC files, as in cryo-EM and crystallography: a header of 1024 bytes, an extended one, and then
 * the elements. */
#include "units/io/inflater.h"

#include <math.h>

enum { IMOD_STAMP = 1146047817, IMOD_SIGNED = 1, STACK = 0, VOLUME = 1, VOLUMES = 401 };

typedef struct {
    int32_t extents[3]; /* columns, rows and sections */
    int32_t mode, starts[3];
    int32_t samples[3]; /* in a cell, along x, y and z */
    float cell[3], angles[3];
    int32_t axes[3]; /* from 1, for the columns, rows and sections */
    float least, most, mean;
    int32_t space_group, extended_bytes, spare[3], version, more_spare[10];
    int32_t imod_stamp, imod_flags, last_spare[9];
    float origin[3];
    char mark[4];
    uint8_t machine[4];
    float deviation;
    int32_t label_count;
    char labels[10][80];
} mrc_header;
G_STATIC_ASSERT(sizeof(mrc_header) == 1024);

static const struct {
    int mode;
    mr_type type;
} modes[] = {{0, MR_I8}, {1, MR_I16}, {2, MR_F32}, {4, MR_C64}, {6, MR_U16}, {12, MR_F16}};

/* Old files have no stamp. A mode or an axis in the wrong byte order is huge. */
static bool is_big_endian(const mrc_header *header)
{
    return header->machine[0] == 0x11 ||
           (header->machine[0] != 0x44 && (uint32_t)(header->mode | header->axes[0]) > 0xffff);
}

static bool take_type(file_reader *reader, const mrc_header *header, GError **error)
{
    for (size_t place = 0; place < G_N_ELEMENTS(modes); place++) {
        if (modes[place].mode != header->mode)
            continue;
        const bool is_unsigned = header->mode == 0 && header->imod_stamp == IMOD_STAMP &&
                                 !(header->imod_flags & IMOD_SIGNED);
        reader->type = is_unsigned ? MR_U8 : modes[place].type;
        return true;
    }
    return file_fail(error,
                     "it is not an MRC file, or its mode, %d, is none of 0, 1, 2, 4, 6 and 12",
                     header->mode);
}

static bool take_shape(file_reader *reader, const mrc_header *header, GError **error)
{
    const int32_t *extents = header->extents, depth = header->samples[2];
    const bool has_volumes = header->space_group >= VOLUMES && header->space_group <= 630;
    if (MIN(MIN(extents[0], extents[1]), MIN(extents[2], header->extended_bytes)) < 0 ||
        (has_volumes && (depth < 1 || extents[2] % depth)))
        return file_fail(error, "it is not an MRC file, or its header is damaged");
    reader->shape = has_volumes ? MR_SHAPE(extents[2] / depth, depth, extents[1], extents[0])
                    : header->space_group == STACK && extents[2] == 1
                        ? MR_SHAPE(extents[1], extents[0])
                        : MR_SHAPE(extents[2], extents[1], extents[0]);
    return true;
}

static void take_meaning(file_reader *reader, const mrc_header *header)
{
    /* Tomograms often call themselves stacks, but then their cell is as deep as they are. */
    const bool has_depth = reader->shape.rank > 2 && (header->space_group != STACK ||
                                                      header->samples[2] == header->extents[2]);
    for (int place = 0; place < 2 + has_depth; place++) {
        const int axis =
            header->axes[place] >= 1 && header->axes[place] <= 3 ? header->axes[place] - 1 : place;
        const double size =
            header->samples[axis] > 0 ? (double)header->cell[axis] / header->samples[axis] : 0;
        reader->axes[reader->shape.rank - 1 - place] =
            axis_of((char[]){"xyz"[axis], '\0'}, single_digits(size), "angstrom");
    }
    json_object_set_member(
        reader->notes, "origin",
        note_of_array(&(mr_array){MR_F32, MR_SHAPE(3), (float *)header->origin}));
    g_autoptr(JsonArray) labels = json_array_new();
    for (int place = 0; place < MIN(header->label_count, 10); place++) {
        g_autofree char *label = g_strndup(header->labels[place], sizeof *header->labels);
        json_array_add_element(labels, note_of_text(g_strstrip(label)));
    }
    json_object_set_array_member(reader->notes, "labels", g_steal_pointer(&labels));
}

static bool take_header(file_reader *reader, mrc_header *header, GError **error)
{
    reader->big_endian = is_big_endian(header);
    if (reader->big_endian)
        swap_bytes(&(mr_array){MR_U32, MR_SHAPE(offsetof(mrc_header, labels) / 4), header});
    reader->offset = (int64_t)sizeof *header + header->extended_bytes;
    if (!take_type(reader, header, error) || !take_shape(reader, header, error))
        return false;
    take_meaning(reader, header);
    return true;
}

static bool mrc_open(file_reader *reader, GError **error)
{
    mrc_header header;
    if (!read_bytes(&reader->descriptor, &header, sizeof header, 0, error) ||
        !take_header(reader, &header, error) || !flat_check_size(reader, reader->size, error))
        return false;
    if (!flat_check_end(reader, NULL))
        reader->warning = g_strdup("it is longer than its header says, and the rest is ignored");
    return true;
}

static bool gzipped_open(file_reader *reader, GError **error)
{
    mrc_header header;
    return gzipped_read_header(reader, &header, sizeof header, 0, error) &&
           take_header(reader, &header, error) && gzipped_check_end(reader, error);
}

/* Viewers take their contrast from the header. Sums are of what lies beyond the first element. */
typedef struct {
    double least, most, first, sum, squares;
    int64_t count;
} statistics;

static int mode_of(mr_type type)
{
    for (size_t place = 0; place < G_N_ELEMENTS(modes); place++)
        if (modes[place].type == type)
            return modes[place].mode;
    return -1;
}

static bool mrc_accept(const file_writer *writer, G_GNUC_UNUSED mr_shape *grain,
                       G_GNUC_UNUSED char **warning, GError **error)
{
    const mr_shape shape = writer->shape;
    if (mode_of(writer->type) < 0)
        return file_fail(error, "MRC has i8, i16, u16, f16, f32 and c64, and no %s; cast the array",
                         mr_type_name(writer->type));
    return (shape.rank >= 2 && shape.rank <= 4 && mr_shape_count(shape) > 0 &&
            MAX(MAX(shape.extent[shape.rank - 1], shape.extent[shape.rank - 2]),
                mr_shape_span(shape, 0, shape.rank - 2)) <= INT32_MAX) ||
           file_fail(error, "an MRC file has 2 to 4 axes of 1 to 2^31 elements, and cannot be %s",
                     mr_shape_text(shape).text);
}

static bool mrc_begin(file_writer *writer, GError **error)
{
    writer->state = g_memdup2(&(statistics){INFINITY, -INFINITY}, sizeof(statistics));
    writer->offset = sizeof(mrc_header);
    return flat_reserve(writer, error);
}

#define TALLY(element)                                                                             \
    for (int64_t place = 0; place < count; place++) {                                              \
        const double value = (element);                                                            \
        own.least = MIN(value, own.least);                                                         \
        own.most = MAX(value, own.most);                                                           \
        own.sum += value - own.first;                                                              \
        own.squares += (value - own.first) * (value - own.first);                                  \
    }

static bool mrc_write(file_writer *writer, const int64_t *origin, const mr_array *slab,
                      GError **error)
{
    statistics own = *(statistics *)writer->state;
    const int64_t count = slab->type == MR_C64 ? 0 : mr_shape_count(slab->shape);
    own.first = own.count ? own.first : mr_array_real(slab, 0);
    own.count += count;
    switch (slab->type) {
    case MR_I16: TALLY(((int16_t *)slab->data)[place]) break;
    case MR_U16: TALLY(((uint16_t *)slab->data)[place]) break;
    case MR_F32: TALLY(((float *)slab->data)[place]) break;
    default: TALLY(mr_array_real(slab, place))
    }
    *(statistics *)writer->state = own;
    return flat_write(writer, origin, slab, error);
}

static bool is_spatial(const char *name)
{
    return *name >= 'x' && *name <= 'z' && !name[1];
}

static void put_geometry(const file_writer *writer, mrc_header *header)
{
    const mr_shape shape = writer->shape;
    const char *first = writer->axes[0].name;
    const bool is_stack = shape.rank == 2 || writer->options.flavour == FLAVOUR_STACK ||
                          (*first && !is_spatial(first));
    header->space_group = shape.rank == 4 ? VOLUMES : is_stack ? STACK : VOLUME;
    unsigned named = 0;
    for (int axis = MAX(shape.rank - 3, 0); axis < shape.rank; axis++)
        if (is_spatial(writer->axes[axis].name))
            named |= 1U << (*writer->axes[axis].name - 'x');
    const bool is_permuted = named == 7 && header->space_group != STACK;
    for (int place = 0; place < 3; place++) {
        /* A stack's cell is a pixel deep. */
        const bool is_flat = place == 2 && header->space_group == STACK;
        const int axis = shape.rank - 1 - (is_flat ? 0 : place);
        const mr_axis *meaning = &writer->axes[axis];
        header->extents[place] =
            (int32_t)mr_shape_span(shape, place < 2 ? axis : 0, shape.rank - place);
        const int along = is_permuted ? *meaning->name - 'x' : place;
        header->samples[along] = is_flat ? 1 : (int32_t)shape.extent[axis];
        header->cell[along] =
            (float)(header->samples[along] *
                    (*meaning->unit ? 1e4 * axis_micrometres(meaning) : meaning->spacing));
        header->angles[place] = 90;
        header->axes[place] = along + 1;
    }
}

static bool mrc_end(file_writer *writer, GError **error)
{
    g_autofree const statistics *found = writer->state;
    /* These figures stand for unknown ones. */
    mrc_header header = {.mode = mode_of(writer->type),
                         .most = -1,
                         .mean = -2,
                         .deviation = -1,
                         .version = 20141,
                         .mark = {'M', 'A', 'P', ' '},
                         .machine = {0x44, 0x44},
                         .label_count = 1};
    if (found->count > 0 && isfinite(found->squares)) {
        const double count = (double)found->count, shift = found->sum / count;
        header.least = (float)found->least;
        header.most = (float)found->most;
        header.mean = (float)(found->first + shift);
        header.deviation = (float)sqrt(MAX(found->squares / count - shift * shift, 0));
    }
    put_geometry(writer, &header);
    g_snprintf(header.labels[0], sizeof *header.labels, "Millrace %s", mr_version());
    return write_bytes(&writer->descriptor, &header, sizeof header, 0, error);
}

const file_format mrc_format = {
    .name = "MRC",
    .endings = ".mrc .mrcs .map .ccp4 .rec .st .ali",
    .is_aside = true,
    .open = mrc_open,
    .read = flat_read,
    .accept = mrc_accept,
    .begin = mrc_begin,
    .write = mrc_write,
    .end = mrc_end,
    .may_be_raw = true,
};

const file_format gzipped_mrc_format = {
    .name = "compressed MRC",
    .endings = ".mrc.gz .map.gz",
    .is_aside = true,
    .open = gzipped_open,
    .read = gzipped_read,
    .close = gzipped_close,
};
