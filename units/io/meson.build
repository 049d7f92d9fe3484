sources += files(
  'absent.c',
  'annotation.c',
  'axes.c',
  'chunked.c',
  'chunking.c',
  'codecs/checksums.c',
  'codecs/codec.c',
  'codecs/libraries.c',
  'codecs/scratch.c',
  'codecs/shuffle.c',
  'csv/cell.c',
  'csv/columns.c',
  'csv/format.c',
  'csv/rows.c',
  'csv/table.c',
  'describe.c',
  'flat.c',
  'format.c',
  'earlier.c',
  'growing.c',
  'guest.c',
  'hidden.c',
  'idx.c',
  'inflater.c',
  'listing.c',
  'live/absent.c',
  'live/files.c',
  'live/folder.c',
  'live/growing.c',
  'live/live.c',
  'live/pipe.c',
  'mrc.c',
  'names.c',
  'notes.c',
  'npy.c',
  'npz/read.c',
  'npz/write.c',
  'npz/zip.c',
  'options.c',
  'output.c',
  'pending.c',
  'raw.c',
  'registry.c',
  'replacing.c',
  'series.c',
  'series_read.c',
  'strided.c',
  'target.c',
  'zarr/chunks.c',
  'zarr/metadata.c',
  'zarr/ome.c',
  'zarr/pyramid.c',
  'zarr/read.c',
  'zarr/store.c',
  'zarr/write.c',
)

dependencies += [
  dependency('zlib', include_type: 'system'),
  cc.find_library('csv', has_headers: 'csv.h'),
]

# Formats and codecs that a build may leave out: [the library, its least version, the format's files].
optional_formats = {
  'hdf5': ['hdf5', '1.10.7', files(
    'hdf5/attributes.c',
    'hdf5/array.c', 'hdf5/chunks.c', 'hdf5/common.c', 'hdf5/driver.c', 'hdf5/external.c',
    'hdf5/failures.c', 'hdf5/gaps.c', 'hdf5/groups.c', 'hdf5/growing.c',
    'hdf5/lattice.c', 'hdf5/mappings.c', 'hdf5/merge.c', 'hdf5/pairing.c',
    'hdf5/plain_chunks.c', 'hdf5/read.c', 'hdf5/sparse.c', 'hdf5/stored.c',
    'hdf5/survey.c', 'hdf5/virtual.c', 'hdf5/write.c',
  )],
  'tiff': ['libtiff-4', '4.1', files(
    'tiff/checked.c', 'tiff/common.c', 'tiff/description.c', 'tiff/imagej.c', 'tiff/meaning.c',
    'tiff/ome.c', 'tiff/page.c', 'tiff/read.c', 'tiff/series.c',
    'tiff/source.c', 'tiff/stack.c', 'tiff/write.c',
  )],
  'png': ['libpng', '1.6', files('png.c')],
  'sound': ['sndfile', '1.0.28', files('sound.c')],
  'zmq': ['libzmq', '4.2', files('live/socket.c')],
  'blosc': ['blosc', '1.16', []],
  'deflate': ['libdeflate', '1.0', []],
  'lz4': ['liblz4', '1.7', []],
  'zstd': ['libzstd', '1.4', []],
}
has_format = configuration_data()
foreach name, format : optional_formats
  found = dependency(format[0], version: '>= ' + format[1], required: get_option(name),
    include_type: 'system')
  has_format.set10('HAS_' + name.to_upper(), found.found())
  summary(name, found.found(), bool_yn: true, section: 'Optional parts')
  if found.found()
    dependencies += found
    sources += format[2]
  endif
endforeach
configure_file(output: 'has_format.h', configuration: has_format)
